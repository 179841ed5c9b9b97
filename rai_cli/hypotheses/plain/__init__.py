"""Fitted models as arrays. They predict without the library that fitted them."""
