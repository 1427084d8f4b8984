"""Posteriors that are handed over as Python objects."""
