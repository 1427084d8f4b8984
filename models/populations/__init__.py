"""Populations of groups: each group has its own rate, drawn from a prior that is learnt."""
