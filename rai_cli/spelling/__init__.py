"""Numbers, dates, words and labels as people write them."""
