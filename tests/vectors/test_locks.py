"""The SDK's reader and the JSON Schema agree on which locks are valid, as far as a schema can."""

import copy
import json
import re

import pytest
from jsonschema import Draft202012Validator

import hubbub
from tests.vectors.files import FOLDER, LIVES, lock_from, place_of, read

SCHEMA = Draft202012Validator(read(FOLDER / "lock.schema.json"))
REFUSED = read(FOLDER / "refused-locks.json")
LOCKS = sorted(FOLDER.glob("locks/*.json"))
RELEASED = sorted(FOLDER.parent.glob("formats/**/*.lock"))
REMOVED = object()
# Removing one of these keys breaks a relation between two parts of a lock, which no schema can say.
RELATED = re.compile(r"/draws/\d+/tickets/\w+|/metrics/\d+/period")


def is_read(lock):
    try:
        hubbub.Plan(json.dumps(lock))
    except hubbub.PlanError:
        return False
    return True


def places_in(value, pointer=""):
    """Yield the JSON Pointer and the value of all that is in a lock."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield f"{pointer}/{key}", inner
            yield from places_in(inner, f"{pointer}/{key}")


def changed(lock, pointer, value):
    lock = copy.deepcopy(lock)
    table, key = place_of(lock, pointer)
    if value is REMOVED:
        del table[key]
    else:
        table[key] = value
    return lock


def test_the_schema_is_one():
    Draft202012Validator.check_schema(SCHEMA.schema)


def test_valid_locks_pass_both():
    locks = [read(path) for path in (*LOCKS, *RELEASED)]
    locks += [lock_from(recipe) for path in LIVES for recipe in read(path)["locks"].values()]
    for page in ("formats.md", "secure-formats.md"):
        text = (FOLDER.parents[1] / "docs" / page).read_text(encoding="utf-8")
        locks += map(json.loads, re.findall(r'```json\n(\{"format".*?)```', text, re.DOTALL))
    assert RELEASED
    for lock in locks:
        SCHEMA.validate(lock)
        assert is_read(lock)


@pytest.mark.parametrize("case", REFUSED, ids=lambda case: case["reason"])
def test_a_refused_lock(case):
    text = case.get("text") or json.dumps(lock_from(case["lock"]))
    with pytest.raises(hubbub.PlanError, match=f"^the lock: {re.escape(case['at'])}[: ]"):
        hubbub.Plan(text)
    try:
        passes = SCHEMA.is_valid(json.loads(text))
    except json.JSONDecodeError:
        passes = False
    assert passes == case.get("beyond_schema", False)


@pytest.mark.parametrize("case", REFUSED, ids=lambda case: case["reason"])
def test_a_lock_that_is_refused_in_any_format_is_refused_in_format_3(case):
    if "lock" in case and not case.get("older_formats_only"):
        with pytest.raises(hubbub.PlanError, match=f"{re.escape(case['at'])}[: ]"):
            hubbub.Plan(json.dumps(lock_from({**case["lock"], "as_format_3": True})))


@pytest.mark.parametrize(
    "name", ["every-type", "early", "joint", "secure", "followed", "budget", "secure-followed"]
)
def test_both_agree_on_each_missing_key_unknown_key_and_wrong_type(name):
    lock = lock_from({"from": name})
    for pointer, value in places_in(lock):
        changes = [(pointer, 1 if isinstance(value, str) else "1")]
        if isinstance(value, dict) and not pointer.endswith("/tickets"):
            changes.append((f"{pointer}/unknown", 1))
        if not (pointer[-1].isdigit() or RELATED.fullmatch(pointer)):
            changes.append((pointer, REMOVED))
        for change in changes:
            other = changed(lock, *change)
            assert SCHEMA.is_valid(other) == is_read(other), change


@pytest.mark.parametrize(
    ("name", "pointer", "last_valid", "first_invalid"),
    [
        ("after", "/app", "a" * 64, "a" * 65),
        ("after", "/app", "_a.-", "-a"),
        ("after", "/label", "😀" * 64, "a" * 65),
        ("after", "/min_crowd", 0, -1),
        ("after", "/min_crowd", 10**9, 10**9 + 1),
        ("after", "/epsilon", "+.3E+1", "3e"),
        ("after", "/epsilon", "3.", " 3"),
        ("after", "/metrics/0/description", "a" * 500, "a" * 501),
        ("after", "/metrics/0/items/0", "a" * 200, "a" * 201),
        ("after", "/metrics/0/items/0", "a", ""),
        ("after", "/metrics/0/mechanism/odds", "3/" + "1".zfill(60), "3/" + "1".zfill(61)),
        ("text", "/metrics/0/tickets", 10**9, 10**9 + 1),
        ("text", "/metrics/0/max_length", 4, 3),
        ("text", "/metrics/0/max_length", 64, 65),
        ("every-type", "/metrics/4/levels", 2, 1),
        ("every-type", "/metrics/4/levels", 255, 256),
        ("early", "/recipient", "a" * 100, "a" * 101),
        ("early", "/privacy_url", "a" * 200, "a" * 201),
        ("early", "/formerly", [], ["a", "a"]),
        ("early", "/formerly", [*map(str, range(20))], [*map(str, range(21))]),
        ("early", "/segments/0/auto", True, 1),
        ("followed", "/check_in_gaps/0", 0, -1),
        ("followed", "/check_in_gaps/5", 31 * 86400, 31 * 86400 + 1),
        ("secure-followed", "/secure/split_by", [], ["devices", "devices"]),
        ("secure", "/metrics/0/mechanism/chunk_length", 1024, 1025),
        ("secure", "/metrics/2/length", 1, 0),
    ],
    ids=lambda each: f"{each!s:.30}",
)
def test_both_have_the_same_limits(name, pointer, last_valid, first_invalid):
    for value, is_valid in (last_valid, True), (first_invalid, False):
        lock = changed(lock_from({"from": name}), pointer, value)
        assert (SCHEMA.is_valid(lock), is_read(lock)) == (is_valid, is_valid)


@pytest.mark.parametrize("case", read(FOLDER / "texts.json"), ids=lambda case: case["lock"]["from"])
def test_the_texts_are_those_that_every_sdk_gives(case):
    plan = hubbub.Plan(json.dumps(lock_from(case["lock"])))
    assert plan.describe(short=True).split("\n") == case["short"]
    assert plan.describe().split("\n") == case["long"]
