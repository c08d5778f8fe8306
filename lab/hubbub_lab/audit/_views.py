"""Ways to look at bytes. A view is a matrix: which of its traits each upload shows.

Traits may share a column by their hash. That can hide a leak, but never make one up.
"""

import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hubbub.core.metrics.base import Metric
from hubbub.core.metrics.text import RowAndSubset
from hubbub.core.secure.shared import Shared
from hubbub.core.subset import Subset
from hubbub_analysis.kinds import kind_of

View = csr_array
Views = dict[str, View]  # by what they show, in words for the user
Indexes = NDArray[np.intp]
_HASHED = 8191
_END_BYTES = 16  # a symbol out of place shows at an end; further in, as an invalid report


class Shape(NamedTuple):
    """All of an upload but its id and the contents of its reports."""

    length: int
    clear: str
    carried: tuple[tuple[int, int, bool], ...]  # each report's metric, length and validity


def _lengths(shape: Shape) -> Iterable[object]:
    framing = shape.length - sum(length for _, length, _ in shape.carried)
    return [shape.length, ("framing", framing), *(report[:2] for report in shape.carried)]


def _order(shape: Shape) -> Iterable[object]:
    indexes = [index for index, _, _ in shape.carried]
    return [indexes == sorted(indexes), *indexes, *enumerate(indexes)]


def _validity(shape: Shape) -> Iterable[object]:
    return [all(valid for _, _, valid in shape.carried), *(each[::2] for each in shape.carried)]


_SHAPE_TRAITS: dict[str, Callable[[Shape], Iterable[object]]] = {
    "the metrics and their order": _order,
    "the length": _lengths,
    "the fields in the clear": lambda shape: [shape.clear],
    "whether the reports are well formed": _validity,
}


def shape_views(shapes: Sequence[Shape], ids: Sequence[bytes]) -> Views:
    """Return the views of all that uploads show apart from the contents of their reports."""
    distinct: dict[Shape, int] = {}
    which = np.array([distinct.setdefault(shape, len(distinct)) for shape in shapes], dtype=np.intp)
    views = {
        name: _hashed([[repr(trait).encode() for trait in traits(shape)] for shape in distinct])
        for name, traits in _SHAPE_TRAITS.items()
    }
    return {name: view[which] for name, view in views.items()} | {"the id and envelope": _ends(ids)}


def report_views(metric: Metric, reports: Sequence[bytes]) -> Views:
    """Return the views of one metric's reports: as plain bytes, and as its mechanism lays
    them out.
    """
    views = {
        "the whole report": _hashed([[report] for report in reports]),
        "the bytes at each position": _ends(reports),
    }
    if decoded_views := _DECODED_VIEWS.get(type(metric.mechanism)):
        views |= decoded_views(metric, metric.mechanism, reports)
    return views


def _subset_views(metric: Metric, mechanism: Subset, reports: Sequence[bytes]) -> Views:
    rows, symbols = _symbols(mechanism, reports)
    views = {"the symbols reported": _view(rows, symbols, len(reports), mechanism.symbols)}
    if metric.alphabet.members > 1:
        views["the overlap with a set"] = _overlaps(metric, mechanism, rows, symbols, len(reports))
    return views


def _text_views(metric: Metric, mechanism: RowAndSubset, reports: Sequence[bytes]) -> Views:
    return {"the cells of known strings": _cells(metric, mechanism, reports)}


def _share_views(metric: Metric, mechanism: Shared, reports: Sequence[bytes]) -> Views:
    return {"the shares of each entry": _shares(mechanism, reports)}


# By the class of the mechanism. The reports of any other are looked at only as bytes.
_DECODED_VIEWS: dict[type, Callable[[Metric, Any, Sequence[bytes]], Views]] = {
    Subset: _subset_views,
    RowAndSubset: _text_views,
    Shared: _share_views,
}


def _view(rows: Indexes, traits: Indexes, height: int, width: int) -> View:
    shown = np.ones(len(rows), dtype=bool)
    return csr_array((shown, (rows, traits % width)), shape=(height, width))


def _hashed(traits: Sequence[Sequence[bytes]]) -> View:
    rows = np.repeat(np.arange(len(traits)), np.array(list(map(len, traits)), dtype=np.intp))
    hashes = np.array([zlib.crc32(trait) for row in traits for trait in row], dtype=np.intp)
    return _view(rows, hashes, len(traits), _HASHED)


def _matrix(strings: Iterable[bytes], width: int) -> NDArray[np.uint8]:
    joined = b"".join([each[:width].ljust(width, b"\0") for each in strings])
    return np.frombuffer(joined, np.uint8).reshape(-1, width)


def _ends(strings: Sequence[bytes]) -> View:
    """The first and the last bytes, each with its position."""
    width = 2 * _END_BYTES
    ends = (each[:_END_BYTES] + each[_END_BYTES:][-_END_BYTES:] for each in strings)
    lengths = np.array(list(map(len, strings)), dtype=np.intp)
    rows, positions = np.nonzero(np.arange(width) < lengths[:, None])
    return _view(
        rows, positions * 256 + _matrix(ends, width)[rows, positions], len(strings), width * 256
    )


def _shares(mechanism: Shared, reports: Sequence[bytes]) -> View:
    """The low bits of each entry's share, where an entry that is poorly masked shows."""
    entries, size = mechanism.circuit.encoded_length, mechanism.circuit.field.size
    lowest = _matrix((each[mechanism.public_length :: size] for each in reports), entries) % 4
    rows = np.repeat(np.arange(len(reports)), entries)
    return _view(rows, (4 * np.arange(entries) + lowest).ravel(), len(reports), 4 * entries)


def _symbols(mechanism: Subset, reports: Sequence[bytes]) -> tuple[Indexes, Indexes]:
    """Each symbol of each report, and that report's position."""
    matrix = _matrix(reports, mechanism.report_length)
    if mechanism.bitmap:
        rows, symbols = np.nonzero(np.unpackbits(matrix, axis=1, bitorder="little"))
        return rows, symbols
    places = 256 ** np.arange(mechanism.width, dtype=np.intp)[::-1]
    symbols = matrix.reshape(-1, mechanism.width) @ places
    return np.repeat(np.arange(len(reports)), mechanism.size), symbols


def _overlaps(
    metric: Metric, mechanism: Subset, rows: Indexes, symbols: Indexes, height: int
) -> View:
    """Whether a report shares enough with the first items, the last items and the dummies, which
    are the sets that the audit holds. Among thousands of items no single symbol would show it.
    """
    cap, items = metric.alphabet.members, len(metric.items)
    starts = (0, items - cap, items)
    trait = np.zeros(height, dtype=np.intp)
    for start in starts:
        shared = np.bincount(rows[(start <= symbols) & (symbols < start + cap)], minlength=height)
        trait = 3 * trait + np.sign(shared - mechanism.threshold) + 1
    return _view(np.arange(height), trait, height, 3 ** len(starts))


def _cells(metric: Metric, mechanism: RowAndSubset, reports: Sequence[bytes]) -> View:
    """Which of the audit's strings, or nothing recorded, have their cell in a report's row."""
    table_rows = _matrix(reports, 1)[:, 0] % mechanism.rows
    rows, symbols = _symbols(mechanism.subset, [report[1:] for report in reports])
    strings = (*map(metric.hold, kind_of(metric).probes(metric)), None)
    trait = np.zeros(len(reports), dtype=np.intp)
    for held in strings:
        cells = np.array([_cell(metric, held, row) for row in range(mechanism.rows)])
        hits = np.bincount(rows[symbols == cells[table_rows[rows]]], minlength=len(reports))
        trait = 2 * trait + (hits > 0)
    return _view(np.arange(len(reports)), trait, len(reports), 2 ** len(strings))


def _cell(metric: Metric, held: object, row: int) -> int:
    return metric.symbols(held, lambda rows: row)[1]
