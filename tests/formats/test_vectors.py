"""The test vectors in docs/formats.md are what the SDK does."""

import json
import re
import secrets
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path

import pytest

import hubbub
from hubbub.core import seal as _seal
from hubbub.core.marks import Marks
from hubbub.core.metrics.text import prefix_hashes
from hubbub.core.periods import DAY, period_start
from hubbub.core.rule.history import History, next_upload
from hubbub.core.subset import Subset

PAGE = (Path(__file__).parents[2] / "docs/formats.md").read_text(encoding="utf-8")
LOCK, VECTORS, SECOND_LOCK, SECOND_VECTORS = re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)
PLAN, VECTORS = hubbub.Plan(LOCK), json.loads(VECTORS)
SECOND_PLAN, SECOND_VECTORS = hubbub.Plan(SECOND_LOCK), json.loads(SECOND_VECTORS)


def test_the_digest_whatever_the_line_ends():
    assert PLAN.digest.hex() == VECTORS["digest"]
    assert hubbub.Plan(b"\xef\xbb\xbf" + LOCK.replace("\n", "\r\n").encode()) == PLAN


def test_periods():
    starts = dict(VECTORS["periods"])
    at = starts.pop("at")
    assert {period: period_start(period, at) for period in starts} == starts


@pytest.mark.parametrize(("name", "value", "symbols"), VECTORS["inputs"])
def test_the_symbols_that_a_value_holds(monkeypatch, name, value, symbols):
    metric = PLAN.metrics[name]
    monkeypatch.setattr(type(metric.mechanism), "report", lambda self, held, below: list(held))
    held = None if value is None else metric.hold(value)
    assert metric.report(held, secrets.randbelow) == symbols


def test_chances():
    weights, total = PLAN.metrics["used"].mechanism._overlap_weights()
    assert [Fraction(w, total) for w in weights] == [*map(Fraction, VECTORS["used_overlaps"])]
    weights = PLAN.metrics["count"].mechanism.weights(0)
    chances = [Fraction(weight, sum(weights)) for weight in weights]
    assert chances == [*map(Fraction, VECTORS["count_from_level_0"])]


@pytest.mark.parametrize(("symbols", "subset", "report"), VECTORS["encodings"])
def test_the_encoding_of_a_subset(monkeypatch, symbols, subset, report):
    monkeypatch.setattr(Subset, "draw", lambda *arguments: subset)
    assert Subset(symbols, 1, len(subset), 1, (3, 1)).report([0], None).hex() == report


def test_text():
    assert [f"{each:016x}" for each in prefix_hashes("é".encode())] == VECTORS["hashes_of_é"]
    for text, cells in VECTORS["cells"].items():
        assert {row: PLAN.metrics["wish"].symbol(text, int(row)) for row in cells} == cells


def test_a_whole_upload(monkeypatch):
    monkeypatch.setattr(secrets, "token_bytes", lambda length: bytes(range(length)))
    monkeypatch.setattr(_seal, "draw_reports", lambda *arguments: {0: b"\x0c", 3: b"\x01"})
    body = hubbub.seal(PLAN, {}, {"os": "linux"}, VECTORS["periods"]["at"])
    assert body.hex() == VECTORS["upload"]


@pytest.mark.parametrize(("values", "symbol"), SECOND_VECTORS["joint"])
def test_the_symbol_of_a_joint(values, symbol):
    both = SECOND_PLAN.metrics["both"]
    assert both.symbols(both.value_in(_seal.hold_values(SECOND_PLAN, values)), None) == [symbol]


def test_the_marks_of_a_life():
    history, spans = History(), []
    for day, release, code in SECOND_VECTORS["life"]:
        plan = hubbub.Plan(json.dumps(json.loads(SECOND_LOCK) | {"label": release}))
        start = int(datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp())
        marks, history = next_upload(plan, start, history, spans)
        spans.append((start, start + DAY))
        assert marks.code == code


def test_a_whole_upload_of_format_2(monkeypatch):
    monkeypatch.setattr(secrets, "token_bytes", lambda length: bytes(range(length)))
    monkeypatch.setattr(_seal, "draw_reports", lambda *arguments: {3: b"\x02"})
    marks = Marks(["day", "month"], (), ["day", "week", "month"], True, "0")
    body = hubbub.seal(SECOND_PLAN, {}, {"os": "macos"}, VECTORS["periods"]["at"], marks=marks)
    assert SECOND_PLAN.digest.hex() == SECOND_VECTORS["digest"]
    assert body.hex() == SECOND_VECTORS["upload"]
