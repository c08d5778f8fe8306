"""A host app with the SDK in it, run in this process or in a real child, at a chosen time."""

import functools
import os
import subprocess
import sys
import textwrap

import hubbub
from hubbub.core.periods import DAY
from hubbub.testing import Clock
from tests.support.plans import plan_of

MONDAY = 1_797_811_200  # 2026-12-21
NOON = MONDAY + DAY // 2
ITEMS = ["export", "search", "sync"]

AS_ANOTHER_USER = """
    import hubbub._device.worker, hubbub._device.environment, hubbub._device.post
    import hubbub._device.status, hubbub.core.composition, hubbub.core.endpoint
    import json, msgpack, secrets
    if os.getuid() == 0:  # whom no permission stops
        os.setuid(65534)
"""
_PRELUDE = """\
import os, sys, time
import hubbub
now = {now}
def client(**options):
    options = {{"url": {url!r}, "consent": "opt-out", "state_dir": {state!r},
               "clock": lambda: now, "exit_timeout": 30, **options}}
    return hubbub.Client({lock!r}, **options)
"""


@functools.cache
def candid_plan(items=tuple(ITEMS), top=""):
    """One choice at epsilon 20: a report is false about once in a hundred million."""
    return plan_of(
        f'app = "notes"\nepsilon = 20\n{top}\n[segments]\nos = ["linux", "macos"]\n'
        f'[metrics.last]\ntype = "choice"\nitems = {list(items)}'
    )


@functools.cache
def people_plan(epsilon=4, label=None, top='send = "early"\ncount_devices = true', end=""):
    """A daily and a monthly sum, and a setting. `seals` tells what went into its uploads."""
    monthly = 'period = "month"' if "early" in top else ""
    number = 'type = "number"\nmin = 0\nmax = 1e15\ncombine = "sum"'
    return plan_of(
        f'app = "notes"\nepsilon = {epsilon}\n{top}\n[metrics.daily]\n{number}\n'
        f"[metrics.monthly]\n{number}\n{monthly}\n"
        f'[metrics.theme]\ntype = "choice"\nitems = ["light", "dark"]\nsticky = true\n{end}',
        label,
    )


def told(upload, items=ITEMS):
    """The item in an upload of a candid plan; None for nothing recorded."""
    return [*items, None][upload.reports[0][0]]


class App:
    def __init__(self, folder, url):
        self.url = url
        self.state = folder / "state"
        self.lock = folder / "hubbub.lock"
        self.clock = Clock(NOON)
        self._clients = []
        self.ship(candid_plan())

    def ship(self, plan):
        self.lock.write_bytes(bytes(plan))

    def client(self, **options):
        defaults = {"url": self.url, "consent": "opt-out", "state_dir": self.state}
        options = {**defaults, "clock": self.clock, "exit_timeout": 30, "strict": True, **options}
        self._clients.append(hubbub.Client(self.lock, **options))
        return self._clients[-1]

    def visit(self, *records, **options):
        """A whole run in this process. Returns the status after it."""
        client = self.client(**options)
        for record in records:
            client.record(*record)
        client.close()
        return client.status()

    def close(self):
        for client in self._clients:
            client.close()

    def source(self, code):
        """A program in which `client(**options)` makes a client, and `now` is its time."""
        prelude = _PRELUDE.format(
            now=self.clock.now, url=self.url, state=str(self.state), lock=str(self.lock)
        )
        return prelude + textwrap.dedent(code)

    def start(self, code, **env):
        return subprocess.Popen(
            [sys.executable, "-W", "error", "-W", "ignore:This process", "-c", self.source(code)],
            env={**os.environ, **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, code="client()", status=0, **env):
        """Run a child to its end, check that it is unharmed and silent, and return its output."""
        return finish(self.start(code, **env), status)

    def files(self):
        return {path.name: path.read_bytes() for path in self.state.glob("*")}


def finish(child, status=0):
    try:
        output, errors = child.communicate(timeout=120)
    finally:
        child.kill()
    assert (child.returncode, errors) == (status, "")
    return output.strip()
