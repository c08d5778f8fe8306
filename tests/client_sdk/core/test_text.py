"""What a device does with a string."""

import random
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub.core.metrics.text import CELLS, normalize
from tests.support.texts import text_metric

METRIC = text_metric(4)


@pytest.mark.parametrize(
    ("text", "length", "held"),
    [
        ("re\u0301sume\u0301", 24, "résumé"),
        ("abcdef", 4, "abcd"),
        ("abcé", 4, "abc"),
        ("翻訳する", 7, "翻訳"),
        ("abq\u0323\u0307", 6, "ab"),
        ("a👩‍💻", 8, "a"),
        ("🇫🇷🇩🇪", 12, "🇫🇷"),
        ("a👍\U0001f3fb", 8, "a"),
        ("a👍\U0001f3ff", 8, "a"),
        ("a🏴\U000e0020", 8, "a"),
        ("a🏴\U000e007f", 8, "a"),
        ("a🇦🇿", 8, "a"),
        ("a🇿🇦", 8, "a"),
        ("a\u200dbé", 6, "a\u200db"),
        ("a" + "\u0316" * 3, 5, "a\u0316\u0316"),
        ("a\ud800", 8, "a\ufffd"),
    ],
)
def test_a_string_is_normalized_and_cut_between_characters(text, length, held):
    assert normalize(text, length) == held


@pytest.mark.parametrize(("length", "counting"), [(4, 16), (24, 16), (25, 17), (27, 18), (64, 43)])
def test_a_report_is_one_of_the_rows_that_the_format_gives_and_a_subset(length, counting):
    metric = text_metric(20, length)
    assert (metric.spelling_rows, metric.mechanism.rows) == (3 * counting, 4 * counting)
    last = 4 * counting - 1
    assert metric.symbols("ab", lambda rows: rows - 1) == [last, metric.symbol("ab", last)]
    assert metric.mechanism.report_length == 3
    reports = [(last, CELLS), (last + 1, 0), (0, CELLS + 1)]
    accepted = [metric.mechanism.accepts(bytes([row]) + at.to_bytes(2)) for row, at in reports]
    assert accepted == [True, False, False]


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_categories=()), max_size=40), st.integers())
def test_any_string_gives_one_symbol_and_a_report_of_the_one_length(text, seed):
    held = METRIC.hold(text)
    assert len(held.encode()) <= METRIC.max_length
    assert unicodedata.is_normalized("NFC", held)
    assert METRIC.hold(held) == held
    assert all(0 <= METRIC.symbol(held, row) <= CELLS for row in range(METRIC.mechanism.rows))
    reports = [METRIC.report(each, random.Random(seed).randrange) for each in (held, None)]
    assert all(map(METRIC.mechanism.accepts, reports))
    assert len(reports[0]) == len(reports[1])
    assert reports[0][0] == reports[1][0]  # the row is drawn without looking at the string
