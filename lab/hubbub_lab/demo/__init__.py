"""`hubbub demo`: generated users of the example app in examples/notes."""

from hubbub_lab.demo._population import APP, DAYS, DEVICES, NEW, OLD, daily_visits, release_plans
from hubbub_lab.demo._sending import Truth, beside_truth, send_month, until_tallied

__all__ = [
    "APP",
    "DAYS",
    "DEVICES",
    "NEW",
    "OLD",
    "Truth",
    "beside_truth",
    "daily_visits",
    "release_plans",
    "send_month",
    "until_tallied",
]
