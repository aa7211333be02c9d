"""A daemon and its agents, each in a network namespace of its own, on one bridge."""

import contextlib
import http.client
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

REPOSITORY = "lab/model"
SECRET = "what only the forge knows"
SERVER = "10.77.0.2:8750"
UNREACHABLE = (OSError, http.client.HTTPException)


class Violation(Exception):
    pass


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Violation(otherwise)


def run(*argv: str | Path, env: dict[str, str] | None = None) -> str:
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, env=env).stdout.strip()


def await_that(holds: Callable[[], object], what: str, seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(*UNREACHABLE):
            if holds():
                return
        require(time.monotonic() < deadline, f"waited {seconds} s for {what}")
        time.sleep(0.2)


def request(
    method: str,
    target: str,
    headers: dict[str, str],
    body: bytes | None = None,
    address: str = SERVER,
    seconds: float = 10,
) -> tuple[int, bytes]:
    with contextlib.closing(http.client.HTTPConnection(address, timeout=seconds)) as connection:
        connection.request(method, target, body, headers)
        answer = connection.getresponse()
        return answer.status, answer.read()


class Node:
    """One machine. Its disk is a tmpfs, which can be filled."""

    def __init__(self, folder: Path, name: str, number: int, disk_size: str) -> None:
        self.name = name
        self.disk = folder / name
        self.network = folder / f"{name}.net"
        self.log = folder / f"{name}.log"
        self.argv: list[str | Path] = []
        self.process: subprocess.Popen[bytes] | None = None
        self.env = {key: os.environ[key] for key in ("PATH", "DOCKER_HOST")}
        self.env["CIORCH_BASE"] = "host"
        self.env |= {"HOME": str(self.disk), "CIORCH_HOME": f"{self.disk}/state", "CIORCH_LOCKS": f"{folder}/locks"}
        self.disk.mkdir()
        run("mount", "-t", "tmpfs", "-o", f"size={disk_size}", "disk", self.disk)
        self.network.touch()
        run("unshare", f"--net={self.network}", "ip", "link", "set", "lo", "up")
        run("ip", "link", "add", name, "up", "type", "veth", "peer", "name", "eth0", "netns", self.network)
        run(*self.inside("ip", "address", "add", f"10.77.0.{number}/24", "dev", "eth0"))
        run(*self.inside("ip", "link", "set", "eth0", "up"))
        self.plug_in()

    def inside(self, *argv: str | Path) -> list[str | Path]:
        return ["nsenter", f"--net={self.network}", *argv]

    def plug_in(self) -> None:
        run("ip", "link", "set", self.name, "master", "hub")

    def unplug(self) -> None:
        """Its packets vanish, and nobody is told."""
        run("ip", "link", "set", self.name, "nomaster")

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.inside(*self.argv), env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def end(self, how: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(how)
            self.process.wait(120)

    def processes(self) -> dict[int, str]:
        """All that it has started, however indirectly, with their command lines."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (entry / "ns/net").samefile(self.network):
                    found[int(entry.name)] = (entry / "cmdline").read_text().replace("\0", " ")
        return found

    def kill_all(self) -> None:
        """With its helpers and jobs, as a service manager does."""
        self.end(signal.SIGKILL)
        while doomed := self.processes():
            for pid in doomed:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def fill_disk(self, room: int) -> None:
        with (self.disk / "filler").open("wb", buffering=0) as filler:
            with contextlib.suppress(OSError):
                while True:
                    filler.write(bytes(1 << 20))
            filler.truncate(filler.tell() - room)

    def free_disk(self) -> None:
        (self.disk / "filler").unlink()

    def remove(self) -> None:
        self.kill_all()
        run("ip", "link", "delete", self.name)
        run("umount", "--lazy", self.network, self.disk)


class Cluster:
    # Whether a read may be answered with 503.
    has_outages = False
    # How many random bytes the repository and some artifacts have.
    ballast = 0

    def __init__(self, program: Path, folder: Path, disk_size: str) -> None:
        self.program = program
        self.folder = folder
        self.remote = folder / "remote"
        self.shared = folder / "shared"
        self.shared.mkdir(parents=True)
        self.token = ""
        run("ip", "link", "add", "hub", "up", "address", "02:00:00:00:00:01", "type", "bridge")
        run("ip", "address", "add", "10.77.0.1/24", "dev", "hub")
        self.daemon = Node(folder, "daemon", 2, disk_size)
        self.agents = [Node(folder, f"agent{number}", 10 + number, disk_size) for number in (1, 2, 3)]
        self.nodes = [self.daemon, *self.agents]
        self.mounts = self.list_mounts()

    def list_mounts(self) -> list[str]:
        return run("findmnt", "--raw", "--noheadings", "--output", "TARGET").split()

    def administer(self, *arguments: str | Path) -> str:
        return run(self.program, *arguments, env=self.daemon.env)

    def start_servers(self) -> None:
        config = self.folder / "server.yml"
        config.write_text(f"listen: {SERVER}\nagent: false\ntimeouts: {{agent: 4s, silence: 3s}}\n")
        self.daemon.argv = [self.program, "serve", "--config", config]
        self.daemon.start()
        await_that(lambda: request("GET", "/readyz", {})[0] == 200, "the daemon")

    def start(self) -> None:
        """The first agent runs its jobs on the host, and the others in sandboxes."""
        self.start_servers()
        secret = self.folder / "secret"
        secret.write_text(SECRET)
        source: list[str | Path] = ["--url", self.remote, "--forge", "github", "--poll", "off"]
        self.administer("repo", "add", REPOSITORY, *source, "--webhook-secret-file", secret)
        self.token = self.administer("token", "create", "--role", "admin")
        for agent, isolation in zip(self.agents, ("host", "sandbox", "sandbox"), strict=True):
            agent.env["CIORCH_TOKEN"] = self.administer("token", "create", "--role", "agent", "--name", agent.name)
            agent.argv = [self.program, "agent", "--server", f"http://{SERVER}", "--name", agent.name]
            agent.argv += ["--isolation", isolation, "--parallel", "4", "--allow-write", self.shared]
            agent.start()
        await_that(lambda: len(self.get("/agents")["agents"]) == len(self.agents), "the agents to connect")

    def read(self, target: str) -> bytes:
        status, body = request("GET", "/api/v1" + target, {"Authorization": f"Bearer {self.token}"})
        if self.has_outages and status in (502, 503, 504):
            raise ConnectionError(body)
        require(status == 200, f"{target} answers {status}: {body!r}")
        return body

    def get(self, target: str) -> Any:
        return json.loads(self.read(target))

    def remains(self) -> list[str]:
        found = [line for node in self.nodes for line in node.processes().values()]
        found += run("docker", "ps", "--all", "--quiet").split()
        found += run("docker", "network", "ls", "--quiet", "--filter", "type=custom").split()
        found += [str(path) for agent in self.agents for path in agent.disk.glob("state/work/*")]
        # Docker keeps the namespace of the host's network once it has used it.
        return found + [mount for mount in self.list_mounts() if mount not in self.mounts and "/netns/" not in mount]

    def stop_and_check(self) -> None:
        strays = [line for node in self.agents for line in node.processes().values() if "sleep" in line]
        require(not strays, f"processes have outlived their jobs: {strays}")
        for node in reversed(self.nodes):
            node.end(signal.SIGTERM)
        with contextlib.suppress(Violation):
            await_that(lambda: not self.remains(), "the clean-up", 30)
        require(not self.remains(), f"this is left: {self.remains()}")

    def remove(self) -> None:
        for node in self.nodes:
            node.remove()
        run("ip", "link", "delete", "hub")
