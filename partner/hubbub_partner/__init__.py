"""Secure mode's second server.

Internal to Hubbub: use it through `hubbub partner`.
"""
