"""Named tokens, each of which lets its holder read the dashboard or publish plans.

A token is 256 random bits, so a plain hash of it is safe to keep, and the store keeps no more. Each
is a note whose topic has that hash. Backups leave notes out, so a restore can't bring back a token
that was revoked after the backup was taken.
"""

import hashlib
import json
import re
import secrets
from typing import Literal, NamedTuple

from hubbub.core.fields import is_name
from hubbub_store._protocol import NEVER_EXPIRES, Note, Store

Scope = Literal["read", "publish"]

_TOPIC = "token:"
_PREFIX = "hbb_"
_SECRET = re.compile(_PREFIX + "[0-9a-f]{64}")
_NAME_RULE = "Use up to 64 letters, digits, '_', '.' and '-', and start with a letter or a digit."


class TokenError(ValueError):
    """A token can't be created or revoked as asked. Nothing has been changed."""


class NamedToken(NamedTuple):
    """What a store knows of a token."""

    hash: str
    app: str | None  # None for every app
    name: str
    scope: Scope
    created: float
    salt: str  # random and never shown to the holder; it goes into the signatures of sessions


def is_named_token(text: str) -> bool:
    """Say whether `text` has the form of a named token, be it valid or not."""
    return _SECRET.fullmatch(text.strip()) is not None


def hash_of(secret: str) -> str:
    """Return the hash under which a store keeps the named token `secret`."""
    return hashlib.sha256(secret.strip().encode()).hexdigest()


async def create(store: Store, name: str, scope: Scope, app: str | None, now: float) -> str:
    """Add a token for one app, or with None for all, and return its secret. Raises `TokenError`."""
    if not is_name(name):
        raise TokenError(f"{name!r:.80} can't name a token. {_NAME_RULE}")
    if app is not None and not is_name(app):
        raise TokenError(f"{app!r:.80} can't be an app's name. {_NAME_RULE}")
    if any(token.name == name for token in await all_tokens(store)):
        raise TokenError(f"There is a token named {name}. Revoke it, or choose another name.")
    secret = _PREFIX + secrets.token_hex(32)
    text = json.dumps([name, scope, now, secrets.token_hex(16)])
    await store.note([Note(_TOPIC + hash_of(secret), app or "", NEVER_EXPIRES, text=text)])
    return secret


async def revoke(store: Store, name: str) -> None:
    """End the token of this name. Raises `TokenError` if there is none."""
    tokens = await all_tokens(store)
    # Two commands that ran at the same moment may have given one name to two tokens.
    if not (named := [token for token in tokens if token.name == name]):
        known = ", ".join(token.name for token in tokens) or "none"
        raise TokenError(f"No token has that name. Known: {known}.")
    # An empty note grants nothing, and one dated 0 is deleted with the next expired notes.
    await store.note([Note(_TOPIC + token.hash, token.app or "", 0) for token in named])


async def all_tokens(store: Store) -> list[NamedToken]:
    """List the tokens that are valid, in order of name."""
    return sorted(await _read(store, _TOPIC), key=lambda token: token.name)


async def find(store: Store, token_hash: str) -> NamedToken | None:
    """Return the valid token that has this hash, or None."""
    found = await _read(store, _TOPIC + token_hash)
    return next((token for token in found if token.hash == token_hash), None)


async def _read(store: Store, prefix: str) -> list[NamedToken]:
    return [
        NamedToken(note.topic.removeprefix(_TOPIC), note.app or None, *json.loads(note.text))
        for note in await store.notes(prefix)
        if note.text
    ]
