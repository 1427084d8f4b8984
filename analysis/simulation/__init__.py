"""New data: predicted from a posterior, or simulated from the prior to calibrate a model."""
