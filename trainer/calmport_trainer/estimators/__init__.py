"""The scikit-learn estimators, and the stages of one fit."""
