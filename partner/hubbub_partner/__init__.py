"""Secure mode's second server. It verifies its share of each upload, and reveals only noisy sums.

Internal to Hubbub: use it through `hubbub partner`.
"""

from hubbub_partner._app import PartnerApps, PartnerLimits, create_partner, serving_partner
from hubbub_partner._clock import partner_watch
from hubbub_partner._folder import STORE, FolderError, PartnerKeys, holding_keys

__all__ = [
    "STORE",
    "FolderError",
    "PartnerApps",
    "PartnerKeys",
    "PartnerLimits",
    "create_partner",
    "holding_keys",
    "partner_watch",
    "serving_partner",
]
