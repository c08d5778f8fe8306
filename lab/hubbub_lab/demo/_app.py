"""The example app's releases, and their plans."""

import json
from pathlib import Path

from hubbub import Plan
from hubbub.exchange.pairing import Pairing
from hubbub_analysis.planner import make_plan
from hubbub_analysis.schema import parse_schema
from hubbub_lab.schemas import load_schema

APP = "notes"
DAYS = 90
DEVICES, SECURE_DEVICES = 20_000, 5_000
OLD, NEW = "3.1", "3.2"
RELEASE_DAYS = {"3.0": 0, OLD: 21, NEW: 56}


def release_plans() -> list[Plan]:
    """Return a plan for each release of the example app, oldest first."""
    return [make_plan(load_schema(_schema_path(release)), release) for release in RELEASE_DAYS]


def secure_plan(pairing: Pairing) -> Plan:
    """Return the example app's plan for secure mode, with the partner of `pairing`."""
    path, partner = _schema_path("secure"), json.dumps(pairing.public()).encode()
    return make_plan(parse_schema(path.read_bytes(), str(path), lambda name: partner), NEW)


def _schema_path(name: str) -> Path:
    # A wheel carries the schemas beside this file; a checkout has them among its examples.
    folder = Path(__file__).with_name(APP)
    if not folder.is_dir():
        folder = Path(__file__).parents[3] / "examples" / APP
    return folder / f"{name}.toml"
