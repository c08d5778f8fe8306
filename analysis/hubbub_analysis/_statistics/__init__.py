"""Estimators and their intervals, as functions of arrays."""
