"""A module for each task of `train`, `evaluate` and `predict`, and for each other command."""
