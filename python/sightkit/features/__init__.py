"""From one image to its descriptors."""
