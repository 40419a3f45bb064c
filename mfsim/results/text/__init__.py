"""Numbers and settings as a reader should see them."""
