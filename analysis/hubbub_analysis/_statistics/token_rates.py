"""The token mechanism as the planner sees it, before any device has made a check-in."""

from fractions import Fraction

from hubbub.core.following import followed_alphabet
from hubbub.core.token import Token
from hubbub_analysis._statistics.subsets import Rates

# How many check-ins a device that answers is assumed to make in a period. It steers the planner and
# the forecast, and never biases an estimate, for which check-ins are counted.
ASSUMED_CHECK_INS = 2.5


def expected_rates(token: Token, check_ins: float = ASSUMED_CHECK_INS) -> Rates:
    """Return the probabilities that a device's token names an item that it used, and another item.

    Each check-in that the device makes gives every item the weight of one pair. An item that takes
    a rank also has the weight of that rank.
    """
    by_chance = check_ins * token.pair_weight
    held = (by_chance + token.rank_weight) / token.total_weight
    return Rates(held, by_chance / token.total_weight)


def design_token(
    items: int, max_items: int, odds: Fraction, share: float
) -> tuple[dict[str, object], float]:
    """Return the lock's `mechanism` for a followed metric, and n times its variance at `share`."""
    alphabet = followed_alphabet(items, max_items)
    token = Token(alphabet.size, alphabet.members, odds.as_integer_ratio())
    table: dict[str, object] = {"name": "token", "odds": f"{odds.numerator}/{odds.denominator}"}
    return table, expected_rates(token).variance(share)
