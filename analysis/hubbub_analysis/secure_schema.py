"""A schema's `[secure]` table, and the partner.json that it names."""

import json
from collections.abc import Callable, Collection

from hubbub.core.fields import Fields, PlanError
from hubbub.core.secure.trust import Partner, Secure

Read = Callable[[str], bytes]  # gives a file that the schema names, or raises PlanError

PARTNER_FILE_FORMAT = 1
_LONGEST_PATH = 1000


def read_secure(schema: Fields, segments: Collection[str], read: Read | None) -> Secure | None:
    """Read a schema's `[secure]` table and its partner's file, or return None if it has none."""
    if "secure" not in schema:
        return None
    table = schema.child("secure")
    if "partner" not in table:
        raise table.error(
            "partner",
            'is missing. Add partner = "partner.json", the public file that your partner sent.',
        )
    name = table.text("partner", _LONGEST_PATH)
    if read is None:
        raise table.error("partner", "is a file beside the schema, so read the schema from a file.")
    return Secure.read(table, _read_partner(read(name), name), segments)


def _read_partner(text: bytes, source: str) -> Partner:
    advice = "Give the partner.json that your partner sent."
    try:
        fields = Fields(json.loads(text), source)
    except (ValueError, RecursionError):
        raise PlanError(f"{source}: is not a partner's public file. {advice}") from None
    if "secret" in fields:
        raise PlanError(f"{source}: is the secret for your server, not for a lock. {advice}")
    if "private_key" in fields:
        raise PlanError(
            f"{source}: is the partner's private key, which you must not have. {advice}"
        )
    if fields.integer("format", 1, 2**31) > PARTNER_FILE_FORMAT:
        raise fields.error("format", "this file is from a newer Hubbub. Upgrade Hubbub.")
    partner = Partner.read(fields)
    from hubbub.core.secure.envelope import close_envelope  # local mode needs no cryptography

    try:
        close_envelope(b"", partner.public_key, b"")
    except ValueError:
        raise fields.error("public_key", f"is not a usable key. {advice}") from None
    return partner
