"""The exact distribution of a randomized function, found by trying every answer of `below`."""

from collections import defaultdict
from fractions import Fraction


def distribution(function):
    """{outcome: chance} for `function(below)`. Only for small arguments of `below`."""
    chances = defaultdict(Fraction)
    path = []  # [answer, choices] for each call

    def below(choices):
        nonlocal depth, chance
        if depth == len(path):
            path.append([0, choices])
        depth += 1
        chance /= choices
        return path[depth - 1][0]

    while True:
        depth, chance = 0, Fraction(1)
        outcome = function(below)
        chances[outcome] += chance
        while path and path[-1][0] == path[-1][1] - 1:
            path.pop()
        if not path:
            return dict(chances)
        path[-1][0] += 1


def largest_ratio(distributions):
    """The most by which two of the distributions differ on an outcome. All must share outcomes."""
    outcomes = set().union(*distributions)
    return max(
        max(each[outcome] for each in distributions) / min(each[outcome] for each in distributions)
        for outcome in outcomes
    )
