"""Usage telemetry that is randomized before it leaves the device."""

from hubbub._device.client import Client
from hubbub.core.fields import PlanError
from hubbub.core.plan import Plan
from hubbub.core.seal import seal

__all__ = ["Client", "Plan", "PlanError", "seal"]
