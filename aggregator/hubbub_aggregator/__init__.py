"""Schemas, the planner, tallies, estimates and their intervals.

Internal to Hubbub: use it through the `hubbub` command and the HTTP routes.
"""
