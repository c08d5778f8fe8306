"""A collector behind TLS that is far away, on loopback."""

import contextlib
import socket
import ssl
import threading
import time

import trustme

from tests.support.collectors import FakeCollector


@contextlib.contextmanager
def far_away(port, round_trip):
    """Yield a port that relays to `port`, a round trip away. Connecting takes one too."""

    def relay(source, target):
        with contextlib.suppress(OSError):
            while chunk := source.recv(1 << 20):
                time.sleep(round_trip / 2)
                target.sendall(chunk)
            target.shutdown(socket.SHUT_WR)

    def connect(near):
        time.sleep(round_trip)
        with contextlib.suppress(OSError), near, socket.create_connection(address) as far:
            threading.Thread(target=relay, args=(near, far), daemon=True).start()
            relay(far, near)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=connect, args=listener.accept()[:1], daemon=True).start()

    address = ("127.0.0.1", port)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]


@contextlib.contextmanager
def distant_collector(certificates, round_trip=0.3):
    """Yield a `FakeCollector` whose `url` is far away. Its authority is put in `certificates`."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(certificates)
    with FakeCollector(tls) as collector, far_away(collector.server_port, round_trip) as port:
        collector.url = f"https://127.0.0.1:{port}"
        yield collector
