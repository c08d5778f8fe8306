"""Serve a page that uses the JavaScript SDK, with a collector and a dashboard: `make demo-web`."""

import argparse
import functools
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "client_sdk/js/build.js"
HUBBUB = Path(sys.executable).with_name("hubbub")


def serve(folder: Path, port: int) -> None:
    """Build the site in `folder`, and serve it until the Hubbub server stops."""
    site = shutil.copytree(HERE, folder / "site")
    subprocess.run(["node", BUILD, site], check=True)
    files = functools.partial(SimpleHTTPRequestHandler, directory=site)
    pages = ThreadingHTTPServer(("127.0.0.1", port), files)
    origin = f"http://127.0.0.1:{pages.server_port}"
    options = ["--store", str(folder / "hubbub.db"), "--allow-origin", origin]
    command = [str(HUBBUB), "serve", str(HERE / "hubbub.lock"), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as hubbub:
        try:
            for line in hubbub.stdout or ():
                if line.startswith("Collector:"):
                    (site / "collector.txt").write_text(line.split()[1])
                elif line.startswith("Dashboard:"):
                    threading.Thread(target=pages.serve_forever, daemon=True).start()
                    print(f"Page:      {origin}/\n{line}Stop with Ctrl-C.", flush=True)
        finally:
            hubbub.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8480, help="the page's port")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory() as temporary:
        serve(Path(temporary), parser.parse_args().port)
