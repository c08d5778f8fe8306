"""Sealed uploads, taken apart with no trust that they are well formed."""

from collections.abc import Sequence
from typing import NamedTuple

import msgpack
import numpy as np
from numpy.typing import NDArray

from hubbub import Plan
from hubbub_lab.audit._views import Shape, Views, report_views, shape_views


class Observed(NamedTuple):
    """One part of the uploads, in those that have it."""

    uploads: NDArray[np.intp]  # their positions in the sample
    views: Views


class Sample:
    """The uploads of one input. `parts` has each metric's reports, and under None the shapes."""

    def __init__(self, plan: Plan, bodies: Sequence[bytes]) -> None:
        metrics = list(plan.metrics.values())
        carriers: list[list[int]] = [[] for _ in metrics]
        reports: list[list[bytes]] = [[] for _ in metrics]
        shapes, ids = [], []
        for at, body in enumerate(bodies):
            clear, upload_id, entries = _split(body)
            carried = []
            for index, report in entries:
                known = 0 <= index < len(metrics)
                carried.append(
                    (index, len(report), known and metrics[index].mechanism.accepts(report))
                )
                if known and carriers[index][-1:] != [at]:
                    carriers[index].append(at)
                    reports[index].append(report)
            shapes.append(Shape(len(body), clear, tuple(carried)))
            ids.append(upload_id)
        self.size = len(bodies)
        self.parts: dict[str | None, Observed] = {
            metric.name: Observed(np.array(uploads, dtype=np.intp), report_views(metric, own))
            for metric, uploads, own in zip(metrics, carriers, reports, strict=True)
        }
        self.parts[None] = Observed(np.arange(self.size), shape_views(shapes, ids))


def _split(body: bytes) -> tuple[str, bytes, list[tuple[int, bytes]]]:
    """The fields in the clear, the id, and the reports in the order that they were sent."""
    try:
        version, digest, upload_id, *clear, entries = msgpack.unpackb(
            body, object_pairs_hook=list, strict_map_key=False
        )
        reports = [(int(index), _as_bytes(report)) for index, report in entries]
    except (ValueError, TypeError):
        return "not an upload", body, []
    return repr((version, digest, clear)), _as_bytes(upload_id), reports


def _as_bytes(value: object) -> bytes:
    return value if isinstance(value, bytes) else repr(value).encode()
