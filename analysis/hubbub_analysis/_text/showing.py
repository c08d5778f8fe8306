"""Which strings an answer may show: those that stand out from the noise, and that a crowd sent."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from hubbub_analysis._statistics.shares import Shares
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis._text.counting import count
from hubbub_analysis._text.search import search
from hubbub_analysis._text.sketch import Sketch
from hubbub_analysis.arrays import Floats

MIN_DEVICES = 10
_CROWD_SCORE = 3.5  # by which a string's uploads exceed what fewer devices can send
_FOUND_SCORE = 4.0  # standard errors above nothing
_SELECTION_SLACK = 0.02  # the part of the error rate that caps how far a bound is lowered
_HALVINGS = 30


class ShownStrings(NamedTuple):
    """The strings that an answer may show, with their shares, and the guesses that it may not."""

    names: list[str]  # as guessed or as found
    texts: list[str]  # as a device would hold them
    shares: Shares
    allowance: Floats  # what being selected takes off each lower bound
    withheld: list[tuple[str, float]]  # the other guesses, and a share that each is under


def strings_to_show(sketch: Sketch) -> ShownStrings:
    """Return the strings, found or asked for, that enough devices must have sent.

    A string must have a larger share than fewer than `MIN_DEVICES` devices could give it. A string
    that the search found must also stand out from the noise, and reach `min_crowd`.
    """
    sample = sketch.sample
    names = list(search(sketch) if sample.items is None else filter(None, sample.items))
    texts = list(map(sample.metric.hold, names))
    shares = count(sketch, texts)
    if sample.is_breakdown:
        return ShownStrings(names, texts, shares, np.zeros(len(names)), [])
    # A device can send its string in every period, so uploads alone don't make a crowd.
    few = min(sample.period_uploads.most_from(MIN_DEVICES - 1) / sketch.uploads.sum(), 1)
    threshold = shares.rare_above(few, _CROWD_SCORE)
    if sample.items is None:
        noise = np.sqrt(shares.cumulants(np.zeros_like(threshold))[0])
        threshold = np.maximum(threshold, _FOUND_SCORE * noise)
        threshold = np.maximum(threshold, sample.min_crowd / shares.uploads)
    passed = (shares.unbiased >= threshold)[0] & (few < 1)
    withheld = []
    if sample.items is not None and not passed.all():
        # The bound is that of an estimate at the threshold, so it tells nothing of the estimate.
        at_threshold = np.broadcast_to(threshold, shares.stratum_shares.shape)
        high = replace(shares, stratum_shares=at_threshold).bounds(
            critical_score(sample.confidence)
        )
        withheld = [(names[at], min(float(high[1, 0, at]), 1.0)) for at in np.flatnonzero(~passed)]
    shown = np.flatnonzero(passed)
    allowance = _selection_allowance(shares, threshold, sample.confidence)[0, shown]
    names, texts = [names[at] for at in shown], [texts[at] for at in shown]
    return ShownStrings(names, texts, shares.take(shown), allowance, withheld)


def _selection_allowance(shares: Shares, threshold: Floats, confidence: float) -> Floats:
    """How much further down the lower bounds must reach, for estimates that are shown only
    because they passed `threshold`.

    Just past the threshold, an estimate is likely to be a lucky one. The bound is the true share
    under which an estimate this high is rare among those that pass. That falls without limit near
    the threshold, so it stops at a bound that hardly ever fails, selected or not.
    """
    tail = (1 - confidence) / 2
    past = (shares.unbiased - threshold) / np.maximum(shares.std_error, shares.jump)
    plain = critical_score(confidence)
    near = np.full_like(past, plain)
    far = np.full_like(past, critical_score(1 - (1 - confidence) * _SELECTION_SLACK))
    for _ in range(_HALVINGS):
        reach = (near + far) / 2
        rare = log_ndtr(-reach) - log_ndtr(past - reach) < np.log(tail)
        near, far = np.where(rare, (near, reach), (reach, far))
    allowance: Floats = (near - plain) * shares.std_error
    return allowance
