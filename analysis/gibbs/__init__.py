"""Full conditionals: found from the density, or claimed and held to it."""
