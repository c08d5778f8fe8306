"""What secure mode's two servers share: the pairing, their messages, sums and noise.

A device never imports it. It needs the extras `server` and `secure`.
"""
