"""Splitting a body into the msgpack values that it holds end to end.

Arrays come out as tuples, and maps as lists of (key, value), which keeps a repeated key visible.
"""

import io
from collections.abc import Iterator
from typing import Any

import msgpack

MAX_BODY = 1 << 20
_SHORTEST_UPLOAD = 32  # its digest and id alone
_SPARE_VALUES = 256  # more than that beyond what a body has room for, and it is not uploads at all
_LONGEST_SINGLE = 2048  # held decoded while it waits, so it has to be small
SLICE = 1 << 15  # bytes decoded and checked before other requests get a turn

# msgpack allocates an array when it reads the declared length, so lengths are held to what an
# upload can need. An upload has no strings and no extension types.
_DECODING: dict[str, Any] = {
    "use_list": False,
    "object_pairs_hook": list,
    "strict_map_key": False,
    "max_array_len": 256,
    "max_map_len": 256,
    "max_str_len": 0,
    "max_ext_len": 0,
}
# msgpack in pure Python lets a RecursionError out of `skip`, where nesting is too deep.
_UNDECODABLE = (ValueError, RecursionError, msgpack.UnpackException)


class BrokenFraming(Exception):
    """The body is empty, cut short or not msgpack, so no upload in it can be trusted."""


def only_value(body: bytes) -> list[Any] | None:
    """Decode a short body that holds exactly one value, as a list of it. Otherwise return None."""
    if len(body) > _LONGEST_SINGLE:
        return None
    try:
        return [msgpack.unpackb(body, **_DECODING)]
    except _UNDECODABLE:
        return None


def slices(body: bytes) -> Iterator[list[Any]]:
    """Yield a body's values in lists of about `SLICE` bytes. Raises `BrokenFraming`."""
    if not body:
        raise BrokenFraming
    stream = io.BytesIO(body)
    start = count = 0
    while start < len(body):
        values, start = _decode_from(stream, start)
        count += len(values)
        if count > len(body) // _SHORTEST_UPLOAD + _SPARE_VALUES:
            raise BrokenFraming
        yield values


def _decode_from(stream: io.BytesIO, start: int) -> tuple[list[Any], int]:
    """At least one value, and the offset after the last."""
    unpacker = _unpacker(stream, start)
    values = []
    length = 0
    try:
        for value in unpacker:
            values.append(value)
            length = unpacker.tell()
            if length >= SLICE:
                break
    except _UNDECODABLE:
        pass
    if values:
        return values, start + length
    return _step_over(stream, start)


def _step_over(stream: io.BytesIO, start: int) -> tuple[list[Any], int]:
    """Pass a value that is outside the limits without building it.

    It may be an upload in a later format, of any shape, so an array's first member is kept.
    """
    unpacker = _unpacker(stream, start, {})  # msgpack in pure Python applies limits to a skip too
    try:
        unpacker.skip()
    except _UNDECODABLE:
        raise BrokenFraming from None
    end = start + unpacker.tell()
    unpacker = _unpacker(stream, start, {})
    try:
        if not unpacker.read_array_header():
            return [None], end
        return [(_unpacker(stream, start + unpacker.tell()).unpack(),)], end
    except _UNDECODABLE:
        return [None], end


def _unpacker(
    stream: io.BytesIO, start: int, options: dict[str, Any] = _DECODING
) -> msgpack.Unpacker:
    stream.seek(start)
    return msgpack.Unpacker(stream, read_size=4096, max_buffer_size=2 * MAX_BODY, **options)
