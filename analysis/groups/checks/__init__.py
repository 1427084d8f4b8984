"""Second routes to the rows and the ranking of a table."""
