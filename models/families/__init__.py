"""Families of observations: each file states a model, its update and its PyMC code."""
