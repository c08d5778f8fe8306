"""The public pages, where anyone can check that a lock's partner is who it claims to be.

A key is shown only to someone who already knows its fingerprint, so the makers can't be listed.
The exception is the default maker's key, which users of its locks look for on the front page.
"""

from aiohttp import web

from hubbub.core.secure.trust import fingerprint
from hubbub.exchange.pairing import Pairing
from hubbub_partner._makers import Makers
from hubbub_partner._places import DEFAULT_MAKER, Identity


def key_page(pairing: Pairing) -> str:
    """Return the address of the page that confirms this pairing's key."""
    return f"{pairing.url}/keys/{fingerprint(pairing.public_key).replace(' ', '')}"


def public_pages(identity: Identity, makers: Makers) -> list[web.RouteDef]:
    """Return the routes that need no secret."""

    def default_pairing() -> Pairing | None:
        maker = makers.by_name.get(DEFAULT_MAKER)
        return maker.pairing if maker else None

    async def front_page(request: web.Request) -> web.Response:
        pairing = default_pairing()
        heading = _in_words(pairing) if pairing else f"Hubbub partner: {identity.name}\n"
        return web.Response(
            text=f"{heading}\nEach project has a key of its own. To check the fingerprint that an "
            f"app shows, open\n{identity.url}/keys/FINGERPRINT\n"
        )

    async def in_json(request: web.Request) -> web.Response:
        if pairing := default_pairing():
            key = {"fingerprint": fingerprint(pairing.public_key)}
            return web.json_response({**pairing.public(), **key})
        return web.json_response(identity._asdict())

    async def one_key(request: web.Request) -> web.Response:
        digits = "".join(request.match_info["fingerprint"].lower().split())
        if makers.with_fingerprint(digits) is None:
            await makers.refresh()  # its maker may have been added this second
        if pairing := makers.with_fingerprint(digits):
            return web.Response(text=_in_words(pairing))
        return web.Response(status=404, text=f"{identity.name} has no key with that fingerprint.\n")

    return [
        web.get("/", front_page),
        web.get("/partner.json", in_json),
        web.get("/keys/{fingerprint}", one_key),
    ]


def _in_words(pairing: Pairing) -> str:
    return f"Hubbub partner: {pairing.name}\nKey fingerprint: {fingerprint(pairing.public_key)}\n"
