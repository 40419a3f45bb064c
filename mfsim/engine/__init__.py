"""One run: advance, exchange, observe, checkpoint."""
