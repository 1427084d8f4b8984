"""Integration on Gauss-Legendre panels, in one or two parameters."""
