"""Usage telemetry that is randomized before it leaves the device."""

from hubbub._device.client import Client
from hubbub._plan import Plan
from hubbub._seal import seal
from hubbub.core.fields import PlanError

__all__ = ["Client", "Plan", "PlanError", "seal"]
