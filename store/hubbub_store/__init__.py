"""Plans, uploads and tallies at rest, in Redis or SQLite.

Internal to Hubbub: use it through the `hubbub` command and the HTTP routes.
"""
