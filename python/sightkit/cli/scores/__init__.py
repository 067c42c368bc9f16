"""Scores for people and for programs: computed, printed, and handed to the report."""
