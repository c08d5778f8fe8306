"""The token's outcomes, enumerated exactly for every way in which items can arrive."""

import itertools
from collections import Counter
from fractions import Fraction

import pytest

from hubbub.core import token
from hubbub.core.following import followed_alphabet, next_ranks
from hubbub.core.token import Token
from tests.support.outcomes import distribution, largest_ratio

ODDS = (5, 2)


def outcomes(items, cap, made, arrivals):
    """The exact distribution of a period's reports. `arrivals` has, for each item, the check-in
    that first covers it, or None. `made` has the numbers of the check-ins that are made.
    """
    alphabet = followed_alphabet(items, cap)
    mechanism = Token(alphabet.size, alphabet.members, ODDS)

    def reports(below):
        ticket, seen, said = mechanism.draw_ticket(below), 0, []
        for number in made:
            new = [item for item, arrival in enumerate(arrivals) if arrival == number]
            ranked = next_ranks(alphabet, new, seen, below)
            said.append(mechanism.tell(ticket, number, seen, ranked)[0])
            seen += len(new)
        return tuple(said)

    return distribution(reports)


def every_arrival(items, made):
    return itertools.product([None, *made], repeat=items)


SHAPES = [(items, cap) for items in (1, 2, 3) for cap in range(1, items + 1)]


@pytest.mark.parametrize(("items", "cap"), SHAPES)
@pytest.mark.parametrize("check_ins", [1, 2, 3])
def test_the_worst_odds_of_a_whole_period_are_the_locks(monkeypatch, items, cap, check_ins):
    monkeypatch.setattr(token, "CHECK_INS", check_ins)
    nothing = followed_alphabet(items, cap).size
    for count in range(check_ins):
        for later in itertools.combinations(range(2, check_ins + 1), count):
            made = (1, *later)
            found = [outcomes(items, cap, made, each) for each in every_arrival(items, made)]
            assert largest_ratio(found) == Fraction(*ODDS)
            assert all(sum(s != nothing for s in said) <= 1 for each in found for said in each)


@pytest.mark.parametrize("made", [(1,), (1, 8), (1, 2, 8)])
def test_the_worst_odds_are_the_locks_with_all_eight_check_ins(made):
    found = [outcomes(3, 2, made, each) for each in every_arrival(3, made)]
    assert largest_ratio(found) == Fraction(*ODDS)


@pytest.mark.parametrize(("items", "cap"), [(3, 3), (3, 2), (4, 1)])
def test_the_estimator_gives_each_items_chance_of_being_within_the_cap(items, cap):
    alphabet, made, odds = followed_alphabet(items, cap), (1, 2, 8), Fraction(*ODDS)
    total = alphabet.members * odds + 8 * alphabet.size
    for arrivals in itertools.islice(every_arrival(items, made), 0, None, 5):
        tokens = Counter()
        for said, chance in outcomes(items, cap, made, arrivals).items():
            tokens.update(dict.fromkeys(said, chance))
        share = [(tokens[s] - len(made) / total) * total / (odds - 1) for s in range(alphabet.size)]
        used = [arrival for arrival in arrivals if arrival]
        for item, arrival in enumerate(arrivals):
            room = cap - sum(each < (arrival or 0) for each in used)
            kept = min(max(Fraction(room, used.count(arrival)), 0), 1) if arrival else 0
            assert share[item] == kept
        assert share[items:] == [len(used) > cap] * (cap < items)


@pytest.mark.parametrize(("symbols", "length"), [(1, 1), (255, 1), (256, 2)])
def test_nothing_takes_as_many_bytes_as_an_item(symbols, length):
    mechanism = Token(symbols, 1, ODDS)
    nothing, item = (mechanism.tell(0, 1, 0, ranked) for ranked in ([], [0]))
    assert (nothing, item) == (symbols.to_bytes(length), bytes(length))
    assert mechanism.accepts(nothing) and not mechanism.accepts(nothing + b"\0")
    assert symbols == 255 or not mechanism.accepts((symbols + 1).to_bytes(length))
