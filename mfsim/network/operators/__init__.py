"""The ways of multiplying that several kinds of term share."""
