"""The demo's app with daily metrics and no budget, so that its pages have 90 days to draw."""

from tests.support.plans import plan_of

_TEXT = """
[metrics.missing_command]
type = "text"
description = "A command that was typed but does not exist"
max_length = 12
weight = 4
"""
_NEWEST = f"""
app = "notes"
epsilon = 6.0
send = "early"
count_devices = true

[segments]
os = "auto"

[metrics.features]
type = "set"
description = "Features used in a day"
items = [
  "backlinks", "checklists", "export", "fax", "history", "print", "reminders",
  "search", "share", "sync", "tables", "tags", "templates",
]
max_items = 5
weight = 3

[metrics.crashed]
type = "flag"
description = "The app crashed"

[metrics.notes_written]
type = "number"
description = "Notes written in a day"
min = 0
max = 20
combine = "sum"
default = 0

[metrics.minutes_open]
type = "number"
description = "Minutes that the app was open"
min = 0
max = 240
combine = "sum"
default = 0
mechanism = "laplace"

[metrics.startup_ms]
type = "histogram"
description = "Time to start, in milliseconds"
buckets = [100, 250, 500, 1000, 2500]
{_TEXT}
[metrics.plugins]
type = "set"
description = "Plugins used"
items = ["calendar", "kanban", "spellcheck", "vim"]
other = true
max_items = 3
period = "month"

[metrics.theme]
type = "choice"
description = "Colour theme"
items = ["light", "dark", "system", "high contrast"]
sticky = true
period = "month"
weight = 0.5

[metrics.theme_and_vim]
type = "joint"
description = "Colour theme, with and without the vim plugin"
of = ["theme", "plugins:vim"]
period = "month"
"""


def release_plans():
    """Release 3.1 adds the metric "missing_command", and 3.2 the feature "backlinks"."""
    middle = _NEWEST.replace('"backlinks", ', "")
    schemas = {"3.0": middle.replace(_TEXT, ""), "3.1": middle, "3.2": _NEWEST}
    return [plan_of(schema, label) for label, schema in schemas.items()]
