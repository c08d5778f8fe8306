"""Secure mode: a device splits each answer into two shares, one for each of two servers.

`trust` and `shared` read a lock and need no library. The rest needs the `secure` extra, and is
imported only to seal or to verify.
"""
