"""Estimators and functions on matrices: one row for each sample."""
