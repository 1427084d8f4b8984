"""Show results: as text in a terminal, as HTML, and as figures."""
