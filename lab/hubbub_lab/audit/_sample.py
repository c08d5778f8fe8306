"""Sealed uploads, taken apart with no trust that they are well formed."""

from collections.abc import Sequence
from typing import NamedTuple

import msgpack
import numpy as np
from numpy.typing import NDArray

from hubbub import Plan
from hubbub.core.draws import Draw
from hubbub_lab.audit._views import Shape, Views, report_views, shape_views


class Observed(NamedTuple):
    """One part of the uploads, in those that have it."""

    uploads: NDArray[np.intp]  # their positions in the sample
    views: Views


class Split(NamedTuple):
    clear: tuple[object, ...]  # the format, digest, period and segments, and any marks
    upload_id: bytes
    reports: list[tuple[int, bytes]]  # in the order that they were sent
    envelope: bytes


class UploadSample:
    """The uploads of one input, sealed under `every_marks`. `parts` has each metric's reports, and
    under None the shapes. `due` has each upload's due periods, as a position in `plan.draws`.
    """

    def __init__(self, plan: Plan, bodies: Sequence[bytes]) -> None:
        metrics = list(plan.metrics.values())
        carriers: list[list[int]] = [[] for _ in metrics]
        reports: list[list[bytes]] = [[] for _ in metrics]
        shapes, ids, draws = [], [], list(plan.draws.values())
        self.due = np.arange(len(bodies)) % len(draws)
        self.not_due = 0  # the uploads that carry other metrics than their marks allow
        for at, body in enumerate(bodies):
            clear, upload_id, entries, envelope = split_upload(body)
            self.not_due += not is_drawn_by(draws[at % len(draws)], entries)
            carried = []
            for index, report in entries:
                known = 0 <= index < len(metrics)
                carried.append(
                    (index, len(report), known and metrics[index].mechanism.accepts(report))
                )
                if known and carriers[index][-1:] != [at]:
                    carriers[index].append(at)
                    reports[index].append(report)
            shapes.append(Shape(len(body), repr(clear), tuple(carried)))
            ids.append(upload_id + envelope)
        self.size = len(bodies)
        self.parts: dict[str | None, Observed] = {
            metric.name: Observed(np.array(uploads, dtype=np.intp), report_views(metric, own))
            for metric, uploads, own in zip(metrics, carriers, reports, strict=True)
        }
        self.parts[None] = Observed(np.arange(self.size), shape_views(shapes, ids))


def split_upload(body: bytes) -> Split:
    """Take an upload apart. A body that can't be parsed is returned whole, as the id."""
    try:
        version, digest, upload_id, start, segments, entries, *rest = msgpack.unpackb(
            body, object_pairs_hook=list, strict_map_key=False
        )
        reports = [(int(index), _as_bytes(report)) for index, report in entries]
    except (ValueError, TypeError):
        return Split((), body, [], b"")
    envelope = _as_bytes(rest.pop(1)) if len(rest) > 1 else b""
    return Split((version, digest, start, segments, *rest), _as_bytes(upload_id), reports, envelope)


def is_drawn_by(draw: Draw, reports: Sequence[tuple[int, bytes]]) -> bool:
    """Return whether `draw` could have picked the metrics that these reports are of."""
    return len(reports) <= draw.count and all(index in draw.tickets for index, _ in reports)


def _as_bytes(value: object) -> bytes:
    return value if isinstance(value, bytes) else repr(value).encode()
