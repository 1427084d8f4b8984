"""Draws from any sampler, as plain arrays."""
