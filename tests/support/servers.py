"""Real Hubbub servers, as child processes on free ports."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

from hubbub import Plan

HUBBUB = [sys.executable, "-c", "from hubbub_cli._entry import main; main()"]
_FREE_PORTS = {"HUBBUB_PORT": "0", "HUBBUB_DASHBOARD_PORT": "0"}


def environment(**more):
    """Ours, with free ports in place of the default ones and no other HUBBUB_* variable."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("HUBBUB_")}
    return {**inherited, **_FREE_PORTS, **more}


def wait_until(condition, timeout=60):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} seconds"
        time.sleep(0.02)
    return value


def fetch(url, body=None, **headers):
    try:
        response = urllib.request.urlopen(urllib.request.Request(url, body, headers), timeout=60)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode()


def post(server, body):
    status, text = fetch(f"{server.collector_url}/v1/reports", body)
    return status, json.loads(text)


class Server:
    """`hubbub ARGS...`, started at once. As a context manager it waits until it serves."""

    def __init__(self, *args, env=None, cwd=None):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "output")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*HUBBUB, *map(str, args)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment(**(env or {})),
                cwd=cwd,
            )

    def __enter__(self):
        try:
            wait_until(lambda: self.serves() or self.process.poll() is not None, timeout=120)
            assert self.serves(), self.output()
        except BaseException:
            self.close()
            raise
        urls = dict(re.findall(r"^(\w+): +(http\S+)$", self.output(), re.MULTILINE))
        self.collector_url = urls.get("Collector")
        self.dashboard_url = urls.get("Dashboard")
        self.metrics_url = urls.get("Metrics")
        return self

    def __exit__(self, *error):
        self.close()

    def serves(self):
        return "Stop with Ctrl-C" in self.output()

    def output(self):
        """All that it has printed and logged."""
        return self._log.read_text()

    def stop(self, how=signal.SIGTERM):
        """Signal it, wait, and return its exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def close(self):
        self.stop()
        self._folder.cleanup()


@contextlib.contextmanager
def serving(*locks, store=None, args=(), env=None):
    """`hubbub serve`, with `collector_url`, `dashboard_url` and `store`.

    A lock is a path or a `Plan`. The default store is a new SQLite file.
    """
    with tempfile.TemporaryDirectory() as folder:
        paths = list(locks)
        for at, lock in enumerate(locks):
            if isinstance(lock, Plan):
                paths[at] = Path(folder, f"{at}.lock")
                paths[at].write_bytes(bytes(lock))
        store = str(store or Path(folder, "hubbub.db"))
        with Server("serve", *paths, "--store", store, *args, env=env) as server:
            server.store = store
            yield server
