"""Turn what callers pass into checked arguments and data."""
