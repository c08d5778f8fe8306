"""Finding strings: spell some, confirm them, allow for their cells, and look for rarer ones.

The counting rows confirm. A string that no device holds has a uniformly random cell in each of
them, and the exponential of `_evidence` averages 1 over a row. So by Markov's inequality its
evidence adds up to ln(1/a) with a chance of at most a, whatever the tallies hold, and however near
it is to a popular string. The chances a of all the spellings tried add up to `FALSE_FIND`.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, lambertw, log_expit, logit, logsumexp

from hubbub.core.metrics.text import CELLS
from hubbub_analysis._text.counting import count
from hubbub_analysis._text.sketch import Sketch, level_and_variance, paths
from hubbub_analysis._text.spelling import Scores, spell
from hubbub_analysis.arrays import Floats

FALSE_FIND = 0.01
MAX_FOUND = 500
# Each round's share, as a multiple of the faintest worth seeking, and its beam.
_ROUNDS = ((16, 64), (6, 64), (3, 128), (1.8, 256), (1.3, 512), *[(1, 1024)] * 3)
_AGAIN = ((2, 64),)
_AGAIN_AFTER, _THOROUGH_AFTER = 1.01, 1.1  # as the tallies grow by these factors
_FAINTEST_NATS = 60  # of evidence, from all the spelling rows
_MOST_AGAINST = 12.0  # so that no one cell rules a string out
_REFINEMENTS = 4


def share_with_evidence(nats: float, noise: float, jump: float) -> float:
    """Return the share for which one cell is expected to give `nats` of evidence.

    A cell's variance is noise + jump * share.

    Counted in jumps the cell is a Poisson count, with a mean of m when empty and m g with the
    share. The evidence is m (g ln g - g + 1), which Lambert's W solves for g.
    """
    empty = noise / jump**2
    growth = math.exp(1 + lambertw((nats / empty - 1) / math.e).real)
    return (growth - 1) * empty * jump


class _Search(NamedTuple):
    max_length: int
    counts: Floats
    thorough_at: float  # the sum of the counts when all the rounds were last run
    found: tuple[str, ...]


_recent: deque[_Search] = deque(maxlen=32)


def search(sketch: Sketch) -> tuple[str, ...]:
    """Return the strings that the sketch confirms. `_ROUNDS` and `max_length` bound the work.

    A search takes about a second, and tallies grow between one page and the next. So if a recent
    search had nearly these tallies, it is continued with a single round that looks for new strings.
    """
    counts, length = sketch.counts.sum(axis=0), sketch.metric.max_length
    size = float(counts.sum())
    for earlier in list(_recent):
        is_near = earlier.max_length == length and size <= _THOROUGH_AFTER * earlier.thorough_at
        if is_near and (counts >= earlier.counts).all():
            if size <= _AGAIN_AFTER * earlier.counts.sum():
                return earlier.found
            latest = earlier._replace(counts=counts, found=_seek(sketch, earlier.found, _AGAIN))
            break
    else:
        latest = _Search(length, counts, size, _seek(sketch, (), _ROUNDS))
    _recent.appendleft(latest)
    return latest.found


def _seek(
    sketch: Sketch, found: tuple[str, ...], rounds: Sequence[tuple[float, int]]
) -> tuple[str, ...]:
    metric, rows = sketch.metric, np.arange(sketch.rows)
    counting = slice(metric.spelling_rows, None)
    explained = _explained(sketch, found)
    for multiple, beam in rounds:
        level, variance = level_and_variance(sketch.table - explained)
        # With few reports the median cell is empty, which hides both.
        level = np.maximum(level, 0)
        noise = np.maximum(variance, sketch.noise + sketch.jump * np.maximum(level, 0.5 / CELLS))
        faintest = share_with_evidence(
            _FAINTEST_NATS / metric.spelling_rows, float(np.median(noise)), sketch.jump
        )
        if multiple > 1 and multiple * faintest > 1:
            continue
        evidence = _evidence(
            sketch.table - explained - level,
            noise + sketch.jump * explained,
            sketch.jump,
            min(multiple * faintest, 1),
        )
        spelled = [text for text in spell(metric, evidence, beam) if text not in found]
        support = evidence[rows, paths(metric, spelled)][:, counting].sum(axis=1)
        # The likelier a spelling, the larger its part of the chance of a false find.
        claims = 1 / np.arange(1, len(spelled) + 1)
        chances = FALSE_FIND / len(_ROUNDS) * claims / claims.sum()
        confirmed = [spelled[at] for at in np.flatnonzero(support > -np.log(chances))]
        if confirmed:
            found = (*found, *confirmed)[:MAX_FOUND]
            explained = _explained(sketch, found)
        elif multiple == 1:
            break
    return found


def _explained(sketch: Sketch, found: Sequence[str]) -> Floats:
    """[row, cell]: what these strings put in the table."""
    explained, shares = np.zeros_like(sketch.table), np.clip(count(sketch, found).unbiased.T, 0, 1)
    np.add.at(explained, (np.arange(sketch.rows), paths(sketch.metric, found)), shares)
    return explained


def _evidence(excess: Floats, noise: Floats, jump: float, share: float) -> Scores:
    """[row, cell]: the log of the chance that the cell holds at least that share, against the
    row's average cell. It levels off, as a very full cell may owe that to any popular string.
    """
    # A Poisson likelihood ratio, counted in jumps.
    ratio = (excess + noise / jump) / jump * np.log1p(share * jump / noise) - share / jump
    ratio = np.maximum(ratio, -_MOST_AGAINST)
    occupied = np.full((len(excess), 1), 0.05)
    for _ in range(_REFINEMENTS):
        occupied = expit(ratio + logit(occupied)).mean(axis=1, keepdims=True)
        occupied = np.clip(occupied, 1 / CELLS, 0.5)
    chances = log_expit(ratio + logit(occupied))
    evidence: Floats = chances - logsumexp(chances, axis=1, keepdims=True, b=1 / CELLS)
    return evidence.astype(np.float32)
