"""A label, or tags, for each image or region."""
