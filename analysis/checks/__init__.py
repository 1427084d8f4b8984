"""Each check holds some figures to a route that does not share their code."""
