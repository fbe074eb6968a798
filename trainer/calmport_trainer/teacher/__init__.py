"""The black box that a CALM is compared with, and may read its regions from."""
