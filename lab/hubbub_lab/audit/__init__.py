"""Measuring a plan's privacy loss from the bytes that `seal` really produces.

If an upload loses at most epsilon, then no property of it is more than e ** epsilon times as likely
under one input as under another. The audit seals contrasting inputs many times, picks the most
telling property on half of the uploads, and counts it on the other half. Exact binomial bounds on
those counts give a lower bound on the loss, whatever `seal` does and however the pick was made.

It also runs whole devices, whose marks must not depend on their values. For a secure plan it has a
real partner reveal batches of one upload, and measures the noise in them.
"""

from hubbub_lab.audit._findings import Audit, Finding, NoiseFinding
from hubbub_lab.audit._run import CONFIDENCE, MAX_UPLOADS, audit, enough_uploads

__all__ = [
    "CONFIDENCE",
    "MAX_UPLOADS",
    "Audit",
    "Finding",
    "NoiseFinding",
    "audit",
    "enough_uploads",
]
