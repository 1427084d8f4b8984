"""Populations with structure: several components, covariates, and groups within parents."""
