"""The `hubbub` command.

Internal to Hubbub: use it through the `hubbub` command and the HTTP routes.
"""
