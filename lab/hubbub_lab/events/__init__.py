"""Events files: a table of what devices recorded, read into what each would hold in a period."""

from hubbub_lab.events.devices import DevicePeriod, Events, read_events
from hubbub_lab.events.problems import EventsError, Unread

__all__ = ["DevicePeriod", "Events", "EventsError", "Unread", "read_events"]
