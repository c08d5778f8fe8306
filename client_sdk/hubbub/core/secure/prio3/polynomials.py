"""Polynomials in the Lagrange basis: a polynomial is its values at the roots of unity."""

from __future__ import annotations

from functools import cache
from operator import add, sub

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.secure.prio3.field import PrimeField

    Rows = list[list[int]]  # several polynomials: one row for each point, one column for each


@cache
def _roots(field: PrimeField, count: int) -> list[int]:
    return field.roots(count)


@cache
def _denominators(field: PrimeField, count: int, order: int) -> list[int]:
    """For each of the first `count` roots, 1 over the product of its differences from the others.

    Over all the roots that product is the derivative of x**order - 1, which is order / root. The
    differences from the roots that are left out are then multiplied back.
    """
    roots, scale = _roots(field, order), field.inverse(order)
    inverses = [root * scale for root in roots[:count]]
    for unused in roots[count:]:
        inverses = [inverse * (root - unused) for inverse, root in zip(inverses, roots)]
    return [inverse % field.modulus for inverse in inverses]


def weights_at(field: PrimeField, point: int, count: int, order: int) -> list[int]:
    """Lagrange's weights. A polynomial of degree under `count` is given by its values at the first
    `count` roots of unity of `order`; its value at `point` is their sum under these weights.
    """
    modulus = field.modulus
    gaps = [point - root for root in _roots(field, order)[:count]]
    weights = list(_denominators(field, count, order))
    before = after = 1
    for at in range(count):
        weights[at] = weights[at] * before % modulus
        before = before * gaps[at] % modulus
        weights[~at] = weights[~at] * after % modulus
        after = after * gaps[~at] % modulus
    return weights


def values_between(field: PrimeField, rows: Rows) -> Rows:
    """Take values at the n-th roots of unity, and return those at the 2n-th roots between them."""
    count, modulus = len(rows), field.modulus
    roots, scale = _roots(field, count), field.inverse(count)
    coefficients = _transform(rows, roots[:1] + roots[:0:-1], modulus)
    shifts = [root * scale % modulus for root in _roots(field, 2 * count)[:count]]
    return _transform(_scaled(coefficients, shifts, modulus), roots, modulus)


def _transform(rows: Rows, roots: list[int], modulus: int) -> Rows:
    """The number theoretic transform of every column (Cooley and Tukey)."""
    if len(rows) == 1:
        return rows
    even = _transform(rows[::2], roots[::2], modulus)
    odd = _scaled(_transform(rows[1::2], roots[::2], modulus), roots, modulus)
    return [list(map(sign, left, right)) for sign in (add, sub) for left, right in zip(even, odd)]


def _scaled(rows: Rows, factors: list[int], modulus: int) -> Rows:
    return [[factor * value % modulus for value in row] for row, factor in zip(rows, factors)]
