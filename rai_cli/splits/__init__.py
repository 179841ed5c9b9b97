"""On which rows: the one splitter, and the clusters of rows that it keeps together."""
