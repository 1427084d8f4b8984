"""Estimates for many groups at once."""
