"""Distributions with a closed form, which conjugate priors and their posteriors take."""
