"""A batch's results as named columns, for services such as examples/service.py."""

from calmport.scoring.results import prediction_columns

__all__ = ["prediction_columns"]
