"""Doubts about the prior or the model, which stand beside a verdict."""
