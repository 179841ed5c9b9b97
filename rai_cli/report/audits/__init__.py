"""An audit in words, in the terminal, as a page and as files."""
