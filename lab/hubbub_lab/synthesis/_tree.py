"""Exact sums over a distribution that is a product of small tables, without its full table.

Variables are summed out one at a time. Each has a *clique*: itself, and the later variables that it
is tied to by then. That gives the distribution as a chain of conditionals, from which marginals and
samples follow in the reverse order. The cost is the cliques' cells, and cycles only enlarge those.
"""

import math
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from hubbub_analysis.arrays import Counts, Floats
from hubbub_analysis.words import listed
from hubbub_lab.synthesis._errors import SynthesisError

Scope = tuple[str, ...]  # the variables along a table's axes

MAX_CELLS = 2_000_000


class CliqueTree:
    """Variable elimination for a product of tables, one over each of `scopes`. `sizes` has the
    number of values of each variable.
    """

    def __init__(self, sizes: Mapping[str, int], scopes: Collection[Scope]) -> None:
        self.sizes = sizes
        ties = _eliminate(sizes, scopes)
        self._rank = {name: at for at, name in enumerate(ties)}
        self._cliques = {name: (name, *self._ordered(later)) for name, later in ties.items()}

    def shape(self, scope: Scope) -> tuple[int, ...]:
        """Return the shape of a table over these variables."""
        return tuple(self.sizes[name] for name in scope)

    def conditionals(self, logs: Mapping[Scope, Floats]) -> tuple[float, dict[str, Floats]]:
        """Factor the distribution that is proportional to exp(sum of the tables in `logs`).

        Return the logarithm of its normalizing constant, and for each variable the table of
        P(variable given the rest of its clique).
        """
        tables = {name: np.zeros(self.shape(clique)) for name, clique in self._cliques.items()}
        for scope, table in logs.items():
            self._add(tables, scope, table)
        log_total = 0.0
        for name, clique in self._cliques.items():
            table = tables[name]
            highest = table.max(axis=0)
            np.exp(table - highest, out=table)
            total = table.sum(axis=0)
            table /= total
            if clique[1:]:
                self._add(tables, clique[1:], np.log(total) + highest)
            else:
                log_total += float(np.log(total) + highest)
        return log_total, tables

    def marginals(
        self, conditionals: Mapping[str, Floats], scopes: Iterable[Scope]
    ) -> list[Floats]:
        """Return the table of probabilities over each scope, which must lie within one clique."""
        joints: dict[str, Floats] = {}
        for name, clique in reversed(self._cliques.items()):
            given = self._marginal(joints, clique[1:]) if clique[1:] else 1.0
            joints[name] = conditionals[name] * given
        return [self._marginal(joints, scope) for scope in scopes]

    def sample(
        self, conditionals: Mapping[str, Floats], count: int, source: np.random.Generator
    ) -> dict[str, Counts]:
        """Draw `count` times, and return the index of each drawn value, by variable."""
        drawn: dict[str, Counts] = {}
        for name, clique in reversed(self._cliques.items()):
            size = self.sizes[name]
            given = np.zeros(count, np.int64)
            for other in clique[1:]:
                given = given * self.sizes[other] + drawn[other]
            # With case g's cumulative chances moved to lie in [g, g + 1], one search serves all.
            cumulative = conditionals[name].reshape(size, -1).T.cumsum(axis=1).clip(max=1)
            ladder = (cumulative + np.arange(len(cumulative))[:, None]).ravel()
            found = np.searchsorted(ladder, given + source.random(count), side="right")
            drawn[name] = (found - given * size).clip(0, size - 1)
        return drawn

    def _ordered(self, names: Iterable[str]) -> Scope:
        return tuple(sorted(names, key=self._rank.__getitem__))

    def _add(self, tables: dict[str, Floats], scope: Scope, table: Floats) -> None:
        """A scope lies within the clique of its first variable to be summed out."""
        ordered = self._ordered(scope)
        shape = [self.sizes[name] if name in scope else 1 for name in self._cliques[ordered[0]]]
        tables[ordered[0]] += table.transpose([*map(scope.index, ordered)]).reshape(shape)

    def _marginal(self, joints: Mapping[str, Floats], scope: Scope) -> Floats:
        home = min(scope, key=self._rank.__getitem__)
        clique = self._cliques[home]
        kept = [name for name in clique if name in scope]
        others = tuple(at for at, name in enumerate(clique) if name not in scope)
        marginal: Floats = joints[home].sum(axis=others).transpose([*map(kept.index, scope)])
        return marginal


def _eliminate(sizes: Mapping[str, int], scopes: Collection[Scope]) -> dict[str, set[str]]:
    """Choose the order in which to sum variables out, always taking the smallest clique next.
    Return each variable in that order, with the other variables of its clique.
    """
    ties: dict[str, set[str]] = {name: set() for name in sizes}
    for scope in scopes:
        for name in scope:
            ties[name].update(set(scope) - {name})

    def cells(name: str) -> int:
        return sizes[name] * math.prod(sizes[other] for other in ties[name])

    waiting = {name: cells(name) for name in sizes}
    total, order = 0, {}
    while waiting:
        name = min(waiting, key=waiting.__getitem__)
        total += waiting.pop(name)
        if total > MAX_CELLS:
            raise SynthesisError(
                f"The relations are too dense: fitting them takes over {MAX_CELLS:,} cells, as "
                f"they tie together {listed([name, *sorted(ties[name])])}. Leave out some joints, "
                "metrics or segments with --without."
            )
        order[name] = ties[name]
        for other in ties[name]:
            ties[other] = (ties[other] | ties[name]) - {name, other}
            waiting[other] = cells(other)
    return order
