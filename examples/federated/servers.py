"""A partner, Hubbub's servers and a host for the model, all on loopback and in one folder."""

import contextlib
import functools
import http.server
import re
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import NamedTuple

HUBBUB = shutil.which("hubbub", path=Path(sys.executable).parent) or "hubbub"


class Urls(NamedTuple):
    collector: str
    dashboard: str
    model: str


def run(folder, *arguments):
    subprocess.run([HUBBUB, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def running(folder):
    """In real use the partner is someone else, who never lets you see their folder."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    run(folder, "partner", "init", "--name", "A partner", "--url", f"http://127.0.0.1:{port}")
    shutil.copy(Path(__file__).with_name("hubbub.toml"), folder)
    run(folder, "plan", "hubbub.toml")
    (folder / "site").mkdir()
    serve = ("serve", "hubbub.lock", "--pairing", "pairing.json", "--store", "hubbub.db")
    with (
        _server(folder, "partner", "serve", "--port", port),
        _server(folder, *serve, "--port", "0", "--dashboard-port", "0") as urls,
        _site(folder / "site") as site,
    ):
        yield Urls(urls["Collector"], urls["Dashboard"].rstrip("/"), f"{site}/model.json")


@contextlib.contextmanager
def _server(folder, *arguments):
    """Yields the addresses that it prints as it starts."""
    with subprocess.Popen(
        [HUBBUB, *arguments], cwd=folder, stdout=subprocess.PIPE, text=True
    ) as it:
        try:
            printed = ""
            while "Ctrl-C" not in printed:
                printed += it.stdout.readline() or sys.exit(f"hubbub {arguments[0]} did not start.")
            yield dict(re.findall(r"^(\w+): +(http\S+)$", printed, re.MULTILINE))
        finally:
            it.terminate()


class _QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *message):
        pass


@contextlib.contextmanager
def _site(folder):
    files = functools.partial(_QuietFiles, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as site:
        threading.Thread(target=site.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{site.server_port}"
        finally:
            site.shutdown()
