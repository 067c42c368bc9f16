"""Reading images, and saving and loading models."""
