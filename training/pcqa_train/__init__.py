"""Fits and validates the models that turn pcqa's predictors into scores."""

__version__ = "0.1.0"
