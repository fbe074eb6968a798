"""Scoring a batch, one row or a Spark frame."""
