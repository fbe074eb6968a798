"""From any container of rows to a batch that a model can score."""
