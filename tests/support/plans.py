"""Plans for tests, made by the real planner."""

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


def plan_of(schema=NOTES, label=None):
    return make_plan(parse_schema(schema, "hubbub.toml"), label)
