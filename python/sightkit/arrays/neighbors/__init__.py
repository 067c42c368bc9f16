"""Nearest neighbours. cpp/sightkit/distance describes the search."""
