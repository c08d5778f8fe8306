"""Real Redis servers and clusters on free loopback ports, for tests and benchmarks.

with RedisServer(folder, "--appendonly", "yes", "--appendfsync", "always") as server:
    server.url; server.client.ping(); server.kill(); server.start()

with RedisCluster(folder, replicas=1) as cluster:
    cluster.url; cluster.masters()[0].kill(); cluster.wait_until_whole()
"""

import select
import signal
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support.programs import free_port, require

DURABLE = ("--appendonly", "yes", "--appendfsync", "always")
SLOTS = 16384


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(redis.RedisError):
            if found := condition():
                return found
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)


class RedisServer:
    """`config` is more of redis-server's arguments. Without any, nothing is saved to disk.

    `tls` is the paths of a certificate, its key and their authority.
    """

    def __init__(self, folder, *config, password=None, tls=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.process = None
        listen, secure = ["--port", self.port], {}
        if tls:
            certificate, key, authority = tls
            listen = ["--port", 0, "--tls-port", self.port, "--tls-auth-clients", "no"]
            listen += ["--tls-cert-file", certificate, "--tls-key-file", key]
            listen += ["--tls-ca-cert-file", authority, "--tls-cluster", "yes"]
            secure = {"ssl": True, "ssl_ca_certs": str(authority)}
        if password:
            listen += ["--requirepass", password, "--masterauth", password]
        self._arguments = ["--bind", "127.0.0.1", "--save", "", "--logfile", "redis.log"]
        self._arguments += [*listen, *config]
        self.client = redis.Redis(
            "127.0.0.1",
            self.port,
            password=password,
            protocol=2,
            socket_timeout=30,
            retry=Retry(NoBackoff(), 1),
            **secure,
        )

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def start(self):
        """Start, or start again on the same port and folder, and wait until data is loaded."""
        command = [require("redis-server"), *map(str, self._arguments)]

        def ready():
            if not self.running:  # also when a passing connection held the port
                self.process = subprocess.Popen(command, cwd=self.folder, stdin=subprocess.DEVNULL)
            return self.client.info("server")["process_id"] == self.process.pid

        wait_for(ready, f"Redis to start; see {self.folder / 'redis.log'}")
        wait_for(self.client.ping, "Redis to load its data")
        return self

    def kill(self):
        """SIGKILL: nothing is saved that was not already."""
        if self.process is not None:
            self.process.kill()
            self.process.wait()
        self.client.connection_pool.disconnect()

    def restart(self):
        self.kill()
        self.start()

    @contextmanager
    def stalled(self):
        """Its port takes connections, but nothing answers."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def flush(self):
        self.client.flushall()

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()


class RedisCluster:
    """Three masters, each with `replicas` replicas. The other arguments are `RedisServer`'s."""

    def __init__(self, folder, *config, replicas=0, node_timeout=2000, **options):
        self._replicas = replicas
        self._bus_ports = [free_port() for _ in range(3 * (1 + replicas))]
        shared = ["--cluster-enabled", "yes", "--cluster-node-timeout", node_timeout]
        shared += ["--repl-diskless-sync-delay", 0, "--cluster-replica-validity-factor", 0]
        self.nodes = [
            RedisServer(Path(folder) / str(at), *shared, "--cluster-port", bus, *config, **options)
            for at, bus in enumerate(self._bus_ports)
        ]
        self.url = "redis+cluster://" + ",".join(f"127.0.0.1:{node.port}" for node in self.nodes)

    def _form(self):
        for at, node in enumerate(self.nodes):
            node.start()
            node.client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", at + 1)
        for at, node in enumerate(self.nodes[:3]):
            slots = (at * SLOTS // 3, (at + 1) * SLOTS // 3 - 1)
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
        for at, node in enumerate(self.nodes):
            for other, bus in zip(self.nodes[:at], self._bus_ports, strict=False):
                node.client.execute_command("CLUSTER", "MEET", "127.0.0.1", other.port, bus)
        for at, node in enumerate(self.nodes[3:]):
            command = ("CLUSTER", "REPLICATE", node_id(self.nodes[at % 3]))
            wait_for(lambda n=node, c=command: n.client.execute_command(*c), "a replica to join")
        self.wait_until_whole()

    def masters(self):
        running = (node for node in self.nodes if node.running)
        return [node for node in running if node.client.info("replication")["role"] == "master"]

    def wait_until_whole(self):
        """Until every running node sees all slots served, by three masters, and is in step."""

        def settled(node):
            replication = node.client.info("replication")
            slots = node.client.execute_command("CLUSTER", "SLOTS")
            return (
                b"cluster_state:ok" in node.client.execute_command("CLUSTER", "INFO")
                and replication.get("master_link_status", "up") == "up"
                and {each[2][1] for each in slots} == {each.port for each in self.masters()}
                and node.client.execute_command("CLUSTER", "NODES").count(b" slave ")
                + node.client.execute_command("CLUSTER", "NODES").count(b"myself,slave ")
                == sum(each.running for each in self.nodes) - 3
            )

        wait_for(lambda: all(settled(n) for n in self.nodes if n.running), "the cluster to settle")

    def flush(self):
        for node in self.masters():
            node.flush()

    def __enter__(self):
        try:
            self._form()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.kill()


class Pair:
    """A master and its replica behind one address, as a managed Redis has them.

    A failover moves the address, and leaves connections to the demoted node open.
    """

    def __init__(self, master, replica):
        self.master, self.replica = master, replica
        pair = self

        class Relay(socketserver.BaseRequestHandler):
            def handle(self):
                with socket.create_connection(("127.0.0.1", pair.master.port)) as node:
                    other = {node: self.request, self.request: node}
                    with suppress(OSError):
                        while data := (end := select.select(other, (), ())[0][0]).recv(1 << 16):
                            other[end].sendall(data)

        self.relay = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)
        self.relay.daemon_threads = True
        self.url = f"redis://127.0.0.1:{self.relay.server_address[1]}"
        self._follow()

    def fail_over(self):
        written = self.master.client.info()["master_repl_offset"]
        wait_for(lambda: self.replica.client.info()["slave_repl_offset"] >= written, "the replica")
        self.replica.client.replicaof("NO", "ONE")
        self.master, self.replica = self.replica, self.master
        self._follow()

    def _follow(self):
        self.replica.client.replicaof("127.0.0.1", self.master.port)
        wait_for(lambda: self.replica.client.info()["master_link_status"] == "up", "the replica")


@contextmanager
def failing_over(folder):
    config = ("--repl-diskless-sync-delay", 0)
    with RedisServer(folder / "a", *config) as one, RedisServer(folder / "b", *config) as other:
        pair = Pair(one, other)
        with pair.relay:
            threading.Thread(target=pair.relay.serve_forever, args=[0.01], daemon=True).start()
            try:
                yield pair
            finally:
                pair.relay.shutdown()


def node_id(node):
    return node.client.execute_command("CLUSTER", "MYID")
