"""Whole answers held to a model: the examples' closed forms, and other samplers' draws."""
