"""Whole jobs, from images to answers."""
