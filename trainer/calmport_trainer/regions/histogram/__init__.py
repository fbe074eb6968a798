"""The default search, on histograms of residuals."""
