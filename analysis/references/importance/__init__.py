"""A reference in many dimensions: importance sampling on scrambled Sobol points."""
