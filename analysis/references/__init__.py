"""The deterministic routes to a posterior, and the figures that are read from it."""
