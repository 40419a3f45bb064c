"""The kinds of term that W is a sum of, one to a file, each with any operator that is its own."""
