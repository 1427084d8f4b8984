"""Rank the groups of many parents at once, or those of a structured population."""
