"""Draws from the prior, and simulation-based calibration."""
