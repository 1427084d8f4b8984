"""Formulas for a posterior or an estimator, tested over many generated cases."""
