"""Events files: a table of what devices recorded, in CSV or JSON lines."""

from hubbub_lab.events._problems import EventsError
from hubbub_lab.events._reading import Events, read_events
from hubbub_lab.events._spellings import DATE_ORDERS, DECIMAL_MARKS
from hubbub_lab.events._writing import write_events

__all__ = ["DATE_ORDERS", "DECIMAL_MARKS", "Events", "EventsError", "read_events", "write_events"]
