"""Real data: the public sets, and users' own tables and features."""
