"""The public functions: they turn what users pass into problems, and answers into results."""
