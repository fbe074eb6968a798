"""Fitting one curve per feature and region."""
