"""A stand-in collector on loopback, which keeps what it gets and answers as it is told."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import msgpack

from hubbub.core.marks import Marks


class Upload(NamedTuple):
    version: int
    plan: bytes
    id: bytes
    period: int
    segments: list
    reports: dict
    marks: int | None = None
    envelope: bytes | None = None


def unpack(body):
    unpacker = msgpack.Unpacker(strict_map_key=False)
    unpacker.feed(body)
    return [Upload(*fields) for fields in unpacker]


def receipt(accepted=0, rejected=None, retry=()):
    reply = {"accepted": accepted, "duplicates": 0, "rejected": rejected or {}, "retry": [*retry]}
    return json.dumps(reply).encode()


class FakeCollector(ThreadingHTTPServer):
    """`reply` is None to accept, "stall", "hang up", or (status, body, headers)."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.reply = None
        self.requests = []  # each a path, headers and a body
        self.ended = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.ended.set()
        self.shutdown()
        self.server_close()

    def uploads(self):
        """Each distinct upload once. Fails if a period or a check-in was ever sealed into two."""
        by_period = {}
        for _, _, body in self.requests:
            for upload in unpack(body):
                check_in = (upload.period, (upload.marks or 0) >> 16)
                assert by_period.setdefault(check_in, upload) == upload, "sealed twice"
        return list(by_period.values())

    def marks(self):
        return [Marks.of(each.marks) for each in self.uploads() if each.marks is not None]

    def periods(self):
        return [upload.period for upload in self.uploads()]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.reply
        self.server.requests.append((self.path, dict(self.headers), body))
        if reply == "stall":
            self.server.ended.wait(60)
        elif reply != "hang up":
            status, content, headers = reply or (202, receipt(len(unpack(body))), {})
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *args):
        pass
