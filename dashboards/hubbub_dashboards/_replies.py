"""Sending a reply of any size in pieces, so that the work stops when its reader has gone."""

import asyncio
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from urllib.parse import quote

import msgspec
from aiohttp import web

from hubbub_analysis.query import SEGMENT
from hubbub_analysis.shapes import Answer

_PIECE_BYTES = 1 << 18
_LONGEST_NAME = 180  # in bytes; file systems allow 255


async def send_json(request: web.Request, body: msgspec.Struct, name: str) -> web.StreamResponse:
    """Send `body` as JSON. A browser that saves it makes the file's name from `name`."""
    disposition = f'inline; filename="{_file_name(name)}.json"'
    return await _send(request, _json_fragments(body), "application/json", disposition)


async def send_csv(request: web.Request, lines: Iterable[str], name: str) -> web.StreamResponse:
    """Send `lines` as a CSV download, whose file name is made from `name`."""
    # Without the byte order mark, Excel misreads all but ASCII.
    fragments = (line.encode() for line in chain(["\ufeff"], lines))
    return await _send(
        request, fragments, "text/csv", f'attachment; filename="{_file_name(name)}.csv"'
    )


def named(filters: Mapping[str, str]) -> str:
    """Describe the filters in a few words for a file's name, such as "os linux plan 1.2"."""
    return " ".join(f"{name.removeprefix(SEGMENT)} {value}" for name, value in filters.items())


def _file_name(words: str) -> str:
    name = "-".join(re.findall(r"[\w.]+", words))
    return quote(name.encode()[:_LONGEST_NAME].decode(errors="ignore"))


def _json_fragments(body: msgspec.Struct) -> Iterator[bytes]:
    if not (isinstance(body, Answer) and body.groups):
        yield msgspec.json.encode(body)
        return
    head = msgspec.json.encode(msgspec.structs.replace(body, groups=msgspec.UNSET))
    yield head.removesuffix(b"}") + b',"groups":['
    for at, group in enumerate(body.groups):
        yield b"," * bool(at) + msgspec.json.encode(group)
    yield b"]}"


async def _send(
    request: web.Request, fragments: Iterator[bytes], content_type: str, disposition: str
) -> web.StreamResponse:
    headers = {"Content-Type": f"{content_type}; charset=utf-8", "Content-Disposition": disposition}
    piece = await asyncio.to_thread(_next_piece, fragments)
    if len(piece) < _PIECE_BYTES:
        return web.Response(body=piece, headers=headers)
    response = web.StreamResponse(headers=headers)
    response.enable_compression()
    try:
        await response.prepare(request)
        while piece:
            await response.write(piece)
            piece = await asyncio.to_thread(_next_piece, fragments)
    except ConnectionError:
        pass  # the reader has gone
    return response


def _next_piece(fragments: Iterator[bytes]) -> bytes:
    piece = bytearray()
    for fragment in fragments:
        piece += fragment
        if len(piece) >= _PIECE_BYTES:
            break
    return bytes(piece)
