"""Plans for tests, made by the real planner."""

import json
from pathlib import Path

from hubbub import Plan
from hubbub.core.secure.envelope import public_key
from hubbub_analysis.planner import make_plan
from hubbub_analysis.schema import parse_schema

NOTES = """
app = "notes"
epsilon = 4.0

[segments]
os = ["linux", "macos", "windows"]

[metrics.features]
type = "set"
description = "Features used"
items = ["export", "search", "sync"]
max_items = 2

[metrics.theme]
type = "choice"
items = ["light", "dark"]
sticky = true

[metrics.crashed]
type = "flag"

[metrics.notes_written]
type = "number"
min = 0
max = 50
combine = "sum"
default = 0

[metrics.startup_ms]
type = "histogram"
buckets = [100, 250, 500, 1000]
"""
# NOTES as the first release planned it. Today's planner writes only the newest format.
NOTES_FORMAT_1 = Plan.load(Path(__file__).with_name("notes_format_1.lock"))

SECURE = '\n[secure]\npartner = "partner.json"\n'  # to add at the end of a schema
PARTNER_KEY = bytes(range(32))
PARTNER = {
    "format": 1,
    "name": "Example Foundation",
    "url": "https://partner.example.org",
    "public_key": public_key(PARTNER_KEY).hex(),
}


def schema_of(schema=NOTES, partner=PARTNER):
    return parse_schema(schema, "hubbub.toml", lambda name: json.dumps(partner).encode())


def plan_of(schema=NOTES, label=None, partner=PARTNER):
    return make_plan(schema_of(schema, partner), label)


PEOPLE = """
app = "notes"
epsilon = 4.0
send = "early"
count_devices = true

[segments]
os = "auto"

[metrics.features]
type = "set"
description = "Features used"
items = ["export", "search", "sync"]
period = "month"

[metrics.crashed]
type = "flag"
"""


def flags_of(*periods, top="", epsilon=4, label=None):
    """A plan with a flag for each period, which is named after it."""
    flags = "".join(f'[metrics.{each}]\ntype = "flag"\nperiod = "{each}"\n' for each in periods)
    return plan_of(f'app = "a"\nepsilon = {epsilon}\n{top}\n{flags}', label)
