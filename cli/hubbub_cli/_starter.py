"""The text of the schema that `hubbub init` writes. Its fixed parts are in _starter.toml."""

import json
from importlib.resources import files
from string import Template

from hubbub_analysis.caps import USUAL_CAP

_LOCAL_PRIVACY = """\
epsilon = 4.0             # of one answer, all metrics together; lower is more private
yearly_epsilon = 16.0     # of any twelve months in a row: a device gives at most four answers"""
_SECURE_PRIVACY = """\
yearly_epsilon = 4.0      # of any twelve months in a row, all metrics together"""
_SECURE_TABLE = """
# Each device splits its answer between your server and the partner's. Only noisy totals are seen.
[secure]
partner = {partner}
split_by = []             # segments to filter metrics by, or "devices"; each one adds noise
"""
# Text is randomized on the device even in secure mode, and so would not fit in that budget.
_TEXT_EXAMPLE = """\
# Common strings that nobody listed.    telemetry.record("missing_command", "pubish")
# [metrics.missing_command]
# type = "text"
# period = "month"
# max_length = 24         # UTF-8 bytes

"""
_FEATURES = """\
# Which of these did the device use?    telemetry.record("features", "export")
[metrics.features]
type = "set"
description = "Features used"
period = "month"
items = ["export", "search", "sync"]
# other = true            # count an unlisted value as the item "other"
# max_items = 2           # less noise, but only a month's first 2 items count"""
_USED = """\
# Which {name} did the device use? Never their values.
[metrics.{name}]
type = "set"
description = "{title} used"
period = "month"
other = true              # stands for those that you add to the parser later
{cap}items = [
{items}]"""
_CAP = (
    f"max_items = {USUAL_CAP:<14}# only a month's first {USUAL_CAP} count; more means more noise\n"
)


def starter_text(app: str, sets: dict[str, list[str]], partner: str | None) -> str:
    """Return a commented schema for `app`.

    `sets` has the items of each set, by its name. If it is empty, the schema has a list of features
    to fill in. `partner` is the path of a partner's file for secure mode, or None for local mode.
    """
    template = files("hubbub_cli").joinpath("_starter.toml").read_text(encoding="utf-8")
    first_items = (f"{name}:{items[0]}" for name, items in sets.items())
    is_local = partner is None
    return Template(template).substitute(
        app=app,
        privacy=_LOCAL_PRIVACY if is_local else _SECURE_PRIVACY,
        secure_table="" if partner is None else _SECURE_TABLE.format(partner=_quoted(partner)),
        sets="\n\n".join(_set_table(*each) for each in sets.items()) or _FEATURES,
        text_example=_TEXT_EXAMPLE if is_local else "",
        an_item=_quoted(next(first_items, "features:export")),
    )


def _set_table(name: str, items: list[str]) -> str:
    lines = "".join(f"  {_quoted(item)},\n" for item in items)
    cap = _CAP if len(items) > USUAL_CAP else ""
    return _USED.format(name=name, title=name.title(), cap=cap, items=lines)


def _quoted(text: str) -> str:
    """Return `text` as a TOML string, whose escapes are those of JSON."""
    return json.dumps(text, ensure_ascii=False)
