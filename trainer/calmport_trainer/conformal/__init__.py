"""CV+: every row is predicted once by a model that did not see it."""
