"""Trying Hubbub on known data: events files, simulation, replay, the audit and the demo.

Internal to Hubbub: use it through the `hubbub` command.
"""
