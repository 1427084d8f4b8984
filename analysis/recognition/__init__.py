"""Find a closed form from the density alone, however the model is spelt.

In an exponential family, the log density is linear in the family's statistics. A few slopes or
heights then fix the parameters, and the density test decides whether the guess is right.
"""
