"""What is computed. Nothing here prints or draws."""
