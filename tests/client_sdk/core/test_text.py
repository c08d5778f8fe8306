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
        ("a\ud800", 8, "a\ufffd"),
    ],
)
def test_a_string_is_normalized_and_cut_between_characters(text, length, held):
    assert normalize(text, length) == held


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
