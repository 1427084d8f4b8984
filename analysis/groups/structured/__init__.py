"""Smoothing under a population with several components, covariates or parents."""
