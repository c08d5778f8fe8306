"""Usage telemetry that is randomized before it leaves the device."""

from hubbub._client import Client
from hubbub._fields import PlanError
from hubbub._plan import Plan
from hubbub._seal import seal

__all__ = ["Client", "Plan", "PlanError", "seal"]
