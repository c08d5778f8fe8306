"""The text of the schema that `hubbub init` writes. Its fixed parts are in _starter.toml."""

import json
from importlib.resources import files
from string import Template

from hubbub_analysis.caps import USUAL_CAP
from hubbub_cli._parsers import AppParser

_LOCAL_PRIVACY = """\
epsilon = 4.0             # of one answer, all metrics together; lower is more private
yearly_epsilon = 16.0     # of any twelve months in a row: a device gives at most four answers"""
_SECURE_PRIVACY = """\
yearly_epsilon = 4.0      # of any twelve months in a row, all metrics together"""
_SECURE_TABLE = """
# Each device splits its answer between your server and the partner's. Only noisy totals are seen.
[secure]
partner = {partner}
split_by = []             # segments to filter metrics by; each adds noise. Add "devices" (new or
                          # returning) if a change between releases is to be called real
"""
# Text is randomized on the device even in secure mode, and so would not fit in that budget.
_TEXT_EXAMPLE = """\
# Common strings that nobody listed.    telemetry.record("missing_command", "pubish")
# [metrics.missing_command]
# type = "text"
# period = "month"
# max_length = 24         # UTF-8 bytes

"""
_JOINT_EXAMPLE = """\
# How two or three answers go together. Nothing is recorded for it.
# [metrics.used_and_crashed]
# type = "joint"
# period = "month"
# of = [{part}, "crashed"]"""
_FEATURES = """\
# Which of these did the device use?    telemetry.record("features", "export")
[metrics.features]
type = "set"
description = "Features used"
period = "month"
items = ["export", "search", "sync"]
# other = true            # count an unlisted value as the item "other"
# max_items = 2           # only a month's first 2 count, which lowers a long list's noise"""
_COMMANDS = """\
# Which commands did the device use?    telemetry.record_usage(parser)
[metrics.commands]
type = "set"
description = "Commands used"
period = "month"
other = true              # stands for commands that are newer than the last `hubbub sync`
{cap}items = [
{items}]"""
_WATCH_LIST = """\
# Can I remove this flag? List the few that you wonder about, in place of these examples. In a long
# list, noise hides any flag that is rare. record_usage records them, and never their values.
# [metrics.flags]
# type = "set"
# description = "Flags used"
# period = "month"
# items = [{items}]"""
_WATCHED = 4
_BUILT_IN_FLAGS = ("-h", "--help", "--version", "--install-completion", "--show-completion")
_CAP = (
    f"max_items = {USUAL_CAP:<14}# only a month's first {USUAL_CAP} count; more means more noise\n"
)


def starter_text(app: str, parser: AppParser | None, partner: str | None) -> str:
    """Return a commented schema for `app`.

    Without a `parser`, the schema has a list of features to fill in. `partner` is the path of a
    partner's file for secure mode, or None for local mode.
    """
    template = files("hubbub_cli").joinpath("_starter.toml").read_text(encoding="utf-8")
    parts = [f"commands:{each}" for each in parser.commands] if parser else ["features:export"]
    is_local = partner is None
    return Template(template).substitute(
        app=app,
        parser=f"parser = {_quoted(parser.reference)}   # for `hubbub sync`\n" if parser else "",
        privacy=_LOCAL_PRIVACY if is_local else _SECURE_PRIVACY,
        secure_table="" if partner is None else _SECURE_TABLE.format(partner=_quoted(partner)),
        sets=_usage_tables(parser) if parser else _FEATURES,
        text_example=_TEXT_EXAMPLE if is_local else "",
        joint_example=_JOINT_EXAMPLE.format(part=_quoted(parts[0])) if parts else "",
    )


def _usage_tables(parser: AppParser) -> str:
    """Return the set of all commands, and a commented list of a few flags to watch."""
    tables = []
    if parser.commands:
        lines = "".join(f"  {_quoted(item)},\n" for item in parser.commands)
        cap = _CAP if len(parser.commands) > USUAL_CAP else ""
        tables.append(_COMMANDS.format(cap=cap, items=lines))
    own = [flag for flag in parser.flags if flag.rpartition(" ")[2] not in _BUILT_IN_FLAGS]
    if watched := (own or parser.flags)[:_WATCHED]:
        tables.append(_WATCH_LIST.format(items=", ".join(map(_quoted, watched))))
    return "\n\n".join(tables)


def _quoted(text: str) -> str:
    """Return `text` as a TOML string, whose escapes are those of JSON."""
    return json.dumps(text, ensure_ascii=False)
