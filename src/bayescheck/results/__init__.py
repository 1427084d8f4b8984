"""What the public functions return. Each result is its JSON record, plus draws and data."""
