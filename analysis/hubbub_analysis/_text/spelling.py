"""Spelling strings from the front, a nibble at a time, by a beam search of bounded width."""

import numpy as np
from numpy.typing import NDArray

from hubbub.core.metrics.text import TextMetric, mix, normalize
from hubbub_analysis._text.prior import START, automaton
from hubbub_analysis._text.sketch import cells_of, depths, mix_all

Scores = NDArray[np.float32]
_HOPELESS = -22.0  # a prefix's log odds, below which it is dropped
_KEPT_PER_LENGTH = 48


def spell(metric: TextMetric, evidence: Scores, beam: int) -> list[str]:
    """Return likely strings, the likeliest first, keeping `beam` prefixes at each step.

    evidence[row, cell] is the log of how much likelier the cell's count is if a sought string
    hashes there.
    """
    scored = [
        each
        for length in range(1, metric.max_length + 1)
        for each in _spell_length(length, evidence[: metric.spelling_rows], beam)
    ]
    texts = (spelling.decode(errors="ignore") for _, spelling in sorted(scored, reverse=True))
    # Only a device's own form of a string can be in the tallies.
    return [
        text for text in dict.fromkeys(texts) if text and normalize(text, metric.max_length) == text
    ]


def _spell_length(length: int, evidence: Scores, beam: int) -> list[tuple[float, bytes]]:
    log_chances, following = automaton()
    depth_of_row = depths(length, len(evidence), len(evidence))
    hashes = np.array([mix(length)], dtype=np.uint64)
    states, scores = np.array([START]), np.zeros(1, dtype=np.float32)
    steps = []  # for each depth, its prefixes as 16 * parent + nibble
    for depth in range(1, 2 * length + 1):
        extended = (scores[:, None] + log_chances[states]).ravel()
        chosen = np.flatnonzero(extended > _HOPELESS)
        hashes = mix_all(hashes[chosen >> 4] + (chosen & 15).astype(np.uint64))
        rows = np.flatnonzero(depth_of_row == depth)[:, None]
        scores = extended[chosen] + evidence[rows, cells_of(hashes, rows)].sum(axis=0)
        width = _KEPT_PER_LENGTH if depth == 2 * length else beam
        if len(chosen) > width:
            best = np.argpartition(scores, -width)[-width:]
            chosen, hashes, scores = chosen[best], hashes[best], scores[best]
        elif not len(chosen):
            return []
        states = following[states[chosen >> 4], chosen & 15]
        steps.append(chosen)

    nibbles = np.empty((len(scores), 2 * length), dtype=np.uint8)
    at = np.arange(len(scores))
    for position in reversed(range(2 * length)):
        at, nibbles[:, position] = np.divmod(steps[position][at], 16)
    spellings = nibbles[:, ::2] << 4 | nibbles[:, 1::2]
    return list(zip(scores.tolist(), map(bytes, spellings), strict=True))
