"""Training rows: read, weighted, binned and divided by rules."""
