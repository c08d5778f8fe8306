"""`hubbub demo`: generated users of the example app in examples/notes."""

from hubbub_lab.demo._app import (
    APP,
    DAYS,
    DEVICES,
    NEW,
    OLD,
    SECURE_DEVICES,
    release_plans,
    secure_plan,
)
from hubbub_lab.demo._population import daily_uploads
from hubbub_lab.demo._sending import beside_truth, send_days, until_tallied
from hubbub_lab.demo._truth import Truth

__all__ = [
    "APP",
    "DAYS",
    "DEVICES",
    "NEW",
    "OLD",
    "SECURE_DEVICES",
    "Truth",
    "beside_truth",
    "daily_uploads",
    "release_plans",
    "secure_plan",
    "send_days",
    "until_tallied",
]
