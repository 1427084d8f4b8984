"""A family whose first parameter follows a formula."""
