"""Priors: their records, their text form, and their PyMC densities."""
