"""Questions put to a model: how well it does on labelled rows, and which way it moves."""
