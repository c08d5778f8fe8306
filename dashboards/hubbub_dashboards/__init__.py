"""The query API and the web pages.

Internal to Hubbub: use it through the `hubbub` command and the HTTP routes.
"""
