"""Claims written as formulas, each tested over a sweep of cases."""
