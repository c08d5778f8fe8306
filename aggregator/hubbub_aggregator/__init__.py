"""The loop that tallies, and answering a query from a store.

Internal to Hubbub: use it through the `hubbub` command and the HTTP routes.
"""
