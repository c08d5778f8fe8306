"""Schemas, the planner, tallies, estimates and comparisons, as pure functions with no I/O.

Internal to Hubbub: use it through the `hubbub` command and the HTTP routes.
"""
