"""Results for readers: in the terminal, and as files."""
