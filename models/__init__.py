"""What is assumed: priors, families and pooled models."""
