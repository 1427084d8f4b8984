"""The worked examples: plain PyMC models, each beside its closed form."""
