"""Made-up users. Each has habits of their own, around some that are common."""

from collections import Counter
from itertools import pairwise

import numpy as np
from app import FEATURES

# The odds of what comes next, for each feature just used, both in the order of FEATURES.
COMMON_HABITS = np.array(
    [
        [3, 2, 4, 2, 1, 1],
        [3, 1, 1, 4, 1, 1],
        [2, 3, 1, 1, 1, 1],
        [5, 2, 1, 1, 1, 1],
        [2, 1, 1, 1, 1, 4],
        [4, 1, 1, 1, 3, 1],
    ]
)


def history_of(user):
    """From 2 to 20 uses, always the same for one number."""
    rng = np.random.default_rng(user)
    habits = [rng.dirichlet(odds) for odds in COMMON_HABITS]
    used = [rng.integers(len(FEATURES))]
    for _ in range(rng.integers(1, 20)):
        used.append(rng.choice(len(FEATURES), p=habits[used[-1]]))
    return [FEATURES[at] for at in used]


def steps_of(users):
    """How often each feature followed each, among these users."""
    return Counter(step for user in users for step in pairwise(history_of(user)))


def score(suggest, steps):
    """The share of steps on which the suggestion is what the user did next."""
    return sum(steps[feature, suggest(feature)] for feature in FEATURES) / steps.total()
