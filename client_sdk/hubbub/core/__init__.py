"""All that decides what leaves a device: plans, mechanisms, privacy loss and the wire.

It is pure, with no file, thread, socket or clock. Internal to Hubbub: apps use `hubbub` itself.
"""
