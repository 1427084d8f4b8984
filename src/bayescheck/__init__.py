"""Bayesian parameter estimation that checks its own answers."""
