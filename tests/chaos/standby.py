"""Two servers on PostgreSQL and MinIO behind HAProxy, while each of them is killed, paused and cut off at random."""

import contextlib
import os
import secrets
import signal
import time
from collections.abc import Callable
from pathlib import Path

from cluster import SERVER, UNREACHABLE, Cluster, Node, await_that, request, require, run
from storm import Storm

LONGEST_TAKEOVER = 10
DATABASE = "postgresql://ciorch@10.77.0.5/postgres"
BUCKET = "http://10.77.0.6:9000"
SERVERS = ("10.77.0.3:8750", "10.77.0.4:8750")
BALANCER = f"""
listen ciorch
    mode http
    bind {SERVER}
    timeout connect 2s
    timeout client 1h
    timeout server 1h
    retries 10
    option redispatch 1
    option httpchk GET /readyz
    default-server check inter 500ms rise 1 fall 4 on-marked-down shutdown-sessions
    server first {SERVERS[0]}
    server second {SERVERS[1]}
"""


def is_ready(address: str) -> bool:
    with contextlib.suppress(*UNREACHABLE):
        return request("GET", "/readyz", {}, address=address, seconds=0.3)[0] == 200
    return False


class StandbyCluster(Cluster):
    """The node that the others take for the daemon is the load balancer."""

    has_outages = True
    ballast = 1_500_000

    def __init__(self, program: Path, folder: Path) -> None:
        super().__init__(program, folder, "4G")
        self.servers = [Node(folder, f"server{number}", 2 + number, "1G") for number in (1, 2)]
        self.database, self.bucket = Node(folder, "database", 5, "4G"), Node(folder, "bucket", 6, "4G")
        self.nodes = [self.database, self.bucket, self.daemon, *self.servers, *self.agents]
        self.mounts = self.list_mounts()

    def administer(self, *arguments: str | Path) -> str:
        return run(self.program, *arguments, env=self.servers[0].env)

    def start_storage(self) -> None:
        for folder in (self.folder, self.folder.parent):
            folder.chmod(0o755)
        data = self.database.disk / "data"
        as_nobody = ["env", "--chdir=/", "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        run(*as_nobody, "initdb", f"--pgdata={data}", "--username=ciorch", "--auth=trust", "-E", "UTF8", "--no-locale")
        (data / "pg_hba.conf").write_text("host all all 10.77.0.0/24 trust\n")
        self.database.argv = [*as_nobody, "postgres", "-D", data, "-h", "10.77.0.5", "-k", ""]
        self.bucket.env |= {"MINIO_ROOT_USER": "ciorch", "MINIO_ROOT_PASSWORD": "open-sesame"}
        self.bucket.env |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
        (self.bucket.disk / "data/ciorch").mkdir(parents=True)
        self.bucket.argv = ["minio", "server", "--quiet", "--address", "10.77.0.6:9000", self.bucket.disk / "data"]
        for node in (self.database, self.bucket):
            node.start()
        await_that(lambda: request("GET", "/minio/health/cluster", {}, address="10.77.0.6:9000")[0] == 200, "MinIO")
        await_that(lambda: "ready to accept" in self.database.log.read_text(), "PostgreSQL")

    def start_servers(self) -> None:
        self.start_storage()
        (self.folder / "key").write_text(secrets.token_hex(32))
        (self.folder / "haproxy.cfg").write_text(BALANCER)
        config = self.folder / "server.yml"
        config.write_text(
            f"database: {DATABASE}\nbucket: {{url: 's3://ciorch', endpoint: '{BUCKET}'}}\nsecret-key-file: key\n"
            "agent: false\ntimeouts: {silence: 3s, idle-log: 5s}\nretention: {objects: 2m}\n"
        )
        self.daemon.argv = ["haproxy", "-db", "-f", self.folder / "haproxy.cfg"]
        for server, address in zip(self.servers, SERVERS, strict=True):
            server.env |= {"AWS_ACCESS_KEY_ID": "ciorch", "AWS_SECRET_ACCESS_KEY": "open-sesame"}
            server.argv = [self.program, "serve", "--config", config, "--listen", address]
            server.start()
            await_that(lambda: is_ready(SERVERS[0]), "the first server")
        self.daemon.start()

    def leader(self) -> Node | None:
        return next((node for node, address in zip(self.servers, SERVERS, strict=True) if is_ready(address)), None)

    def stop_and_check(self) -> None:
        for node in reversed(self.nodes):
            node.end(signal.SIGINT)
        super().stop_and_check()


class StandbyStorm(Storm):
    """No agent is away for long enough to be lost, so no job may fail or run twice."""

    excuse = r"\A\Z(?!)"
    cluster: StandbyCluster

    def choose(self) -> Node:
        cluster = self.cluster
        leader = cluster.leader() or cluster.servers[0]
        others = [self.random.choice(cluster.servers), self.random.choice(cluster.agents)]
        return self.random.choice([leader, leader, leader, cluster.database, cluster.database, cluster.bucket, *others])

    def strike(self, node: Node) -> None:
        cluster = self.cluster
        require(node.is_running(), f"{node.name} has ended by itself: {node.process}")
        kind = (
            "partitions" if node in cluster.agents else self.random.choice(["kills", "stops", "pauses", "partitions"])
        )
        # A takeover can be timed when nothing else is wrong with the servers or the database.
        is_timed = node is cluster.leader() and not {*cluster.servers, cluster.database} & set(self.repairs)
        role = "leader" if is_timed else node.name.rstrip("123")
        self.note(node, role, kind)
        began = time.monotonic()
        repair = self.inflict(node, kind)
        if is_timed and (kind in ("kills", "stops") or self.random.random() < 0.7):
            other = SERVERS[1 - cluster.servers.index(node)]
            await_that(lambda: is_ready(other) and is_ready(SERVER), "a takeover", LONGEST_TAKEOVER)
            self.figures["takeovers"] += 1
            name = "ms for the longest takeover"
            self.figures[name] = max(self.figures[name], round(1000 * (time.monotonic() - began)))
        self.repairs[node] = (began + self.random.choice([0, 1, 4, 8]), repair)

    def inflict(self, node: Node, kind: str) -> Callable[[], None]:
        """Returns what puts it right."""

        def signal_all(how: signal.Signals) -> None:
            for pid in node.processes():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, how)

        if kind == "partitions":
            node.unplug()
            return node.plug_in
        if kind == "pauses":
            signal_all(signal.SIGSTOP)
            return lambda: signal_all(signal.SIGCONT)
        node.kill_all() if kind == "kills" else node.end(signal.SIGINT)
        return node.start
