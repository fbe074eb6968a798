"""What all targets build on: the lowered plan, literals, templates, origins and drivers."""
