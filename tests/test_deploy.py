"""The files in deploy/. nginx runs for real; of the others, what Hubbub itself reads is checked."""

import http.client
import re
import socket
import ssl
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest
import trustme
import yaml

import hubbub
from hubbub_cli._main import hubbub as command
from tests.support.plans import plan_of
from tests.support.programs import free_port, require
from tests.support.servers import serving, wait_until

DEPLOY = Path(__file__).parents[1] / "deploy"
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


class Nginx:
    def __init__(self, folder, server, edit):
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
        (folder / "site.conf").write_text(site)
        (folder / "nginx.conf").write_text(MAIN)
        arguments = ["-p", folder, "-c", "nginx.conf", "-e", "error.log"]
        self.process = subprocess.Popen([require("nginx"), *arguments])
        wait_until(lambda: (folder / "nginx.pid").exists() or self.process.poll())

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


@pytest.mark.parametrize("logging", [False, True], ids=["as shipped", "with nginx's usual log"])
def test_nginx_serves_both_and_logs_no_address(tmp_path, logging):
    plan = plan_of()
    flags = ["--trusted-proxies", "127.0.0.1", "--rate-limit", 2, "--base-path", "/dashboard"]

    def edit(site):
        return site.replace("error_log", "# error_log") if logging else site

    with (
        serving(plan, args=[*flags, "--token", "secret"]) as server,
        closing(Nginx(tmp_path, server, edit)) as nginx,
    ):
        statuses = [
            nginx.status("/v1/reports", hubbub.seal(plan, {}), {"X-Forwarded-For": f"10.0.0.{at}"})
            for at in range(3)
        ]
        assert statuses == [202, 202, 429]
        assert nginx.status("/v1/reports", hubbub.seal(plan, {}), source="127.0.0.78") == 202
        assert nginx.status("/v1/reports", b"x", {"Content-Length": 2**21}) == 413
        assert nginx.status("/readyz") == 404
        assert nginx.status("/dashboard/v1/apps") == 401
        assert nginx.status("/dashboard/health", None, {"Authorization": "Bearer secret"}) == 200
        with (
            socket.create_connection(("127.0.0.1", nginx.port), 5, (CLIENT, 0)) as broken,
            suppress(OSError),
        ):
            broken.sendall(b"\x16\x03\x01\x00\x05hello")
            broken.recv(100)
        server.stop()
        assert nginx.status("/v1/reports", hubbub.seal(plan, {})) == 502
        assert CLIENT not in server.output()
    assert (CLIENT in nginx.logs()) == logging


def test_every_variable_is_one_that_hubbub_reads():
    known = {flag.envvar for flag in command.get_command(None, "serve").params}
    files = [path for path in DEPLOY.rglob("*") if path.is_file()]
    used = {name for path in files for name in re.findall(r"HUBBUB_\w+", path.read_text())}
    assert {"HUBBUB_STORE", "HUBBUB_TOKEN"} <= used <= known


def test_every_container_runs_a_command_that_exists():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    lines = [service["command"] for name, service in services.items() if name != "redis"]
    for path in DEPLOY.glob("kubernetes/*.yaml"):
        for document in yaml.safe_load_all(path.read_text()):
            if document["kind"] == "Deployment":
                lines.append(document["spec"]["template"]["spec"]["containers"][0]["args"])
    assert len(lines) == 6
    for name, *arguments in lines:
        assert command.get_command(None, name).make_context(name, arguments).params["store_url"]
