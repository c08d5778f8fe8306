"""Secure mode's second server. It verifies its share of each upload, and reveals only noisy sums.

One process serves many makers. Each has its own key, secret, store and limits (`_maker`), and they
share only the port and the worker processes (`_turns`).

Internal to Hubbub: use it through `hubbub partner`.
"""

from hubbub_partner._app import PartnerApps, serving_partner
from hubbub_partner._clock import partner_watch
from hubbub_partner._folder import PAIRING, STORE, FolderError, PartnerKeys, holding_keys
from hubbub_partner._limits import OwnLimits, PartnerLimits
from hubbub_partner._managing import add_maker, create_partner, remove_maker
from hubbub_partner._pages import key_page
from hubbub_partner._places import DEFAULT_MAKER, checked_maker_name, identity_of, places_in

__all__ = [
    "DEFAULT_MAKER",
    "PAIRING",
    "STORE",
    "FolderError",
    "OwnLimits",
    "PartnerApps",
    "PartnerKeys",
    "PartnerLimits",
    "add_maker",
    "checked_maker_name",
    "create_partner",
    "holding_keys",
    "identity_of",
    "key_page",
    "partner_watch",
    "places_in",
    "remove_maker",
    "serving_partner",
]
