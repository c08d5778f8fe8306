"""Fill in the `draws`, `reports` and `body` of each upload in some lives, and lay the files out.

    python -m tests.vectors.fill tests/vectors/lives/NAME.json

They are worked out by `second_client` from the parts of the upload that a person wrote.
"""

import json
import random
import sys
from pathlib import Path

import msgpack

from tests.vectors import second_client
from tests.vectors.files import UPLOAD_ID, lock_from, read, seconds, uploads_of


def fill(life):
    """Give each upload of a life its draws and bytes. Draws that are there and fit are kept."""
    followings = {}  # by the start of the first upload
    for number, upload in enumerate(uploads_of(life)):
        lock, marks = lock_from(life["locks"][upload["lock"]]), upload["marks"]
        source, start = random.Random(f"{life['about']} {number}"), seconds(upload["period"])
        if second_client.follows_a_metric(lock, marks) and "follows" not in marks:
            below = _drawing(upload, "opening_draws", source)
            followings[start] = second_client.Following(lock, marks, below)
        header = UPLOAD_ID, start, upload["segments"], marks
        below, following = _drawing(upload, "draws", source), followings.get(start)
        fields = second_client.seal(lock, *header, upload["covers"], below, following)
        upload["reports"] = {str(index): report.hex() for index, report in fields[5].items()}
        upload["body"] = msgpack.packb(fields).hex()
    return life


def _drawing(upload, key, source):
    """Return a `below` that writes its draws under `key`, in place of those that are there."""
    given, upload[key] = iter(upload.get(key, [])), []

    def below(bound):
        old_bound, value = map(int, next(given, (0, 0)))
        value = value if old_bound == bound else source.randrange(bound)
        upload[key].append([each if each < 2**53 else str(each) for each in (bound, value)])
        return value

    return below


def laid_out(life):
    """Return a life as JSON, with a line for each lock and event, and a few for each upload."""
    locks = [f"  {_members(life['locks'], [name])}" for name in life["locks"]]
    top = [_members(life, [key]) for key in life if key not in ("locks", "events")]
    top.append('"locks": {\n' + ",\n".join(locks) + "}")
    top.append('"events": [\n' + ",\n".join(map(_event_text, life["events"])) + "]")
    return "{" + ",\n ".join(top) + "}\n"


def _event_text(event):
    text = "  {" + _members(event, [key for key in event if key != "seals"])
    if "seals" in event:
        text += ', "seals": [\n' + ",\n".join(map(_upload_text, event["seals"])) + "]"
    return text + "}"


def _upload_text(upload):
    draws = [key for key in ("opening_draws", "draws") if key in upload]
    rows = [["period", "lock", "segments"], ["marks"], ["covers"], [*draws, "reports"], ["body"]]
    return "    {" + ",\n     ".join(_members(upload, keys) for keys in rows) + "}"


def _members(table, keys):
    text = json.dumps({key: table[key] for key in keys}, ensure_ascii=False)[1:-1]
    # Invisible characters and lone surrogates are written as escapes.
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        path.write_text(laid_out(fill(read(path))), encoding="utf-8")
