"""Finding the same object or place in other images."""
