"""Finding each feature's regions."""
