"""Reading the vectors' files. Nothing here imports Hubbub."""

import json
from datetime import UTC, datetime
from pathlib import Path

FOLDER = Path(__file__).parent
LIVES = sorted(FOLDER.glob("lives/*.json"))
UPLOAD_ID = bytes(range(16))


def read(path):
    """Return the contents of a JSON file."""
    return json.loads(path.read_text(encoding="utf-8"))


def lock_from(recipe):
    """Return the lock that `recipe` takes `from` the locks folder, `with` its changes."""
    lock = read(FOLDER / f"locks/{recipe['from']}.json")
    for pointer, value in recipe.get("with", {}).items():
        table, key = place_of(lock, pointer)
        if value is None:
            del table[key]
        else:
            table[key] = value
    return as_format_3(lock) if recipe.get("as_format_3") else lock


def as_format_3(lock):
    """Return a lock of format 1 or 2 as one of format 3 that asks the same of a device."""
    if lock["format"] == 1:
        tickets = {metric["name"]: metric.pop("tickets") for metric in lock["metrics"]}
        draw = {"due": [lock["period"]], "metrics_per_upload": lock.pop("metrics_per_upload")}
        lock["draws"] = [{**draw, "tickets": tickets}]
    return {**lock, "format": 3} if lock["format"] < 3 else lock


def place_of(document, pointer):
    """Return the object or array that holds what a JSON Pointer names, and the key within it."""
    step, slash, rest = pointer[1:].partition("/")
    key = int(step) if isinstance(document, list) else step
    return place_of(document[key], slash + rest) if slash else (document, key)


def seconds(time):
    """Return the Unix time of a date, or a date and time, in UTC."""
    return int(datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp())


def uploads_of(life):
    """Return every upload that a life seals, in order."""
    return [upload for event in life["events"] for upload in event.get("seals", [])]
