"""A real nginx with the shipped nginx.conf, in front of a running Hubbub, or of a partner."""

import http.client
import re
import ssl
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import trustme

from tests.support.programs import free_port, require
from tests.support.servers import wait_until

DEPLOY = Path(__file__).parents[2] / "deploy"
CLIENT = "127.0.0.77"  # on loopback, and unlike any address that a server has
MAIN = """
daemon off; master_process off; pid nginx.pid; error_log error.log info;
events {}
http {
    access_log access.log;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    include site.conf;
}
"""


def _start(folder, site):
    (folder / "site.conf").write_text(site)
    (folder / "nginx.conf").write_text(MAIN)
    arguments = ["-p", folder, "-c", "nginx.conf", "-e", "error.log"]
    process = subprocess.Popen([require("nginx"), *arguments])
    wait_until(lambda: (folder / "nginx.pid").exists() or process.poll())
    return process


@contextmanager
def tls_proxy(folder, port, upstream_port, certificate):
    """Serve the plain HTTP of `upstream_port` on `port`, with a certificate from trustme."""
    folder.mkdir()
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / "pem")
    process = _start(
        folder,
        f"server {{ listen 127.0.0.1:{port} ssl; ssl_certificate pem; ssl_certificate_key pem; "
        f"location / {{ proxy_pass http://127.0.0.1:{upstream_port}; }} }}",
    )
    try:
        yield
    finally:
        process.terminate()
        process.wait()


class Nginx:
    def __init__(self, folder, server, edit=str):
        self.folder, self.port, authority = folder, free_port(), trustme.CA()
        self.tls = ssl.create_default_context()
        authority.configure_trust(self.tls)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            folder / "pem"
        )
        site = re.sub(r"/etc/ssl/hubbub/\w+.pem", "pem", edit((DEPLOY / "nginx.conf").read_text()))
        site = site.replace("listen 443", f"listen 127.0.0.1:{self.port}")
        site = site.replace("127.0.0.1:8470", server.collector_url.split("/")[2])
        site = site.replace("127.0.0.1:8471", server.dashboard_url.split("/")[2])
        self.process = _start(folder, site)

    def status(self, path, body=None, headers=None, source=CLIENT):
        connection = http.client.HTTPSConnection(
            "127.0.0.1", self.port, context=self.tls, source_address=(source, 0)
        )
        with closing(connection):
            connection.request("POST" if body else "GET", path, body, headers or {})
            return connection.getresponse().status

    def close(self):
        self.process.terminate()
        self.process.wait()

    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("*.log"))
