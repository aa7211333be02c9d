"""Times ciorch's daemon and Buildbot from a trigger to the steps that it starts."""

import contextlib
import hashlib
import hmac
import json
import os
import select
import socket
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

SLOTS = 4
# Gets a trigger ready for that many jobs, outside the clock, and returns what pulls it.
Trigger = Callable[[int], Callable[[], None]]

MASTER = """
from buildbot.plugins import changes, schedulers, steps, util, worker
factory = util.BuildFactory([steps.ShellCommand(command=["bash", "-e", "{step}"])])
names = [f"builder{{index}}" for index in range({slots})]
BuildmasterConfig = {{
    "workers": [worker.Worker("worker", "secret")],
    "protocols": {{"pb": {{"port": "tcp:{port}:interface=127.0.0.1"}}}},
    "change_source": [changes.PBChangeSource(user="change", passwd="secret")],
    "schedulers": [
        schedulers.SingleBranchScheduler(name=branch, branch=branch, builderNames=builders)
        for branch, builders in (("one", names[:1]), ("all", names))
    ],
    "builders": [util.BuilderConfig(name=name, workernames=["worker"], factory=factory) for name in names],
    "collapseRequests": False,
    "buildbotNetUsageData": None,
}}
"""

# What `buildbot sendchange` does, for each branch that it reads, and without the time that Python takes to start.
SENDER = """
import sys
from buildbot.clients.sendchange import Sender
from twisted.internet import reactor, threads
def send_all():
    for number, line in enumerate(sys.stdin):
        sender = Sender("127.0.0.1:{port}", ("change", "secret"))
        threads.blockingCallFromThread(reactor, sender.send, line.strip(), str(number), "change", [], who="bench")
reactor.callInThread(send_all)
reactor.run(installSignalHandlers=False)
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@dataclass
class Ground:
    """Where both systems live. Their one step writes a byte to a pipe."""

    folder: Path
    env: dict[str, str]
    stack: contextlib.ExitStack

    def __post_init__(self) -> None:
        os.mkfifo(self.folder / "marks")
        self.marks = self.stack.enter_context((self.folder / "marks").open("r+b", buffering=0))
        self.step = self.folder / "step"
        self.step.write_text(f"echo > {self.folder}/marks\n")

    def run(self, *argv: str) -> str:
        done = subprocess.run(argv, cwd=self.folder, env=self.env, check=True, stdout=subprocess.PIPE, text=True)
        return done.stdout.strip()

    def start(self, *argv: str, ready: str = "", log_name: str = "") -> "subprocess.Popen[bytes]":
        log = self.folder / (log_name or f"{time.monotonic_ns()}.log")
        with log.open("ab") as output:
            process = subprocess.Popen(
                argv, cwd=self.folder, env=self.env, stdin=subprocess.PIPE, stdout=output, stderr=output, bufsize=0
            )
        self.stack.callback(process.wait)
        self.stack.callback(process.terminate)
        deadline = time.monotonic() + 60
        while ready not in log.read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{argv[:2]} does not start:\n{log.read_text()}")
            time.sleep(0.05)
        return process

    def seconds(self, trigger: Trigger, jobs: int) -> float:
        pull = trigger(jobs)
        time.sleep(1)  # for both to finish what came before
        began = time.perf_counter()
        pull()
        while jobs > 0:
            if not select.select([self.marks], [], [], 60)[0]:
                raise SystemExit("no step has started for a minute")
            jobs -= len(self.marks.read(jobs) or b"")
        return time.perf_counter() - began


def _buildbot(ground: Ground) -> Trigger:
    port = free_port()
    ground.run("/usr/bin/buildbot", "create-master", "--quiet", "master")
    (ground.folder / "master" / "master.cfg").write_text(MASTER.format(step=ground.step, slots=SLOTS, port=port))
    ground.run(
        "/usr/bin/buildbot-worker", "create-worker", "--quiet", "worker", f"127.0.0.1:{port}", "worker", "secret"
    )
    for program, folder, ready in (("buildbot", "master", "is running"), ("buildbot-worker", "worker", "is ready")):
        ground.start(f"/usr/bin/{program}", "start", "--nodaemon", folder, ready=ready, log_name=f"{folder}/twistd.log")
    sender = ground.start("/usr/bin/python3", "-c", SENDER.format(port=port))

    def send(jobs: int) -> None:
        assert sender.stdin is not None
        sender.stdin.write(b"one\n" if jobs == 1 else b"all\n" * (jobs // SLOTS))

    return lambda jobs: lambda: send(jobs)


def _ciorch(ground: Ground, program: str) -> Trigger:
    url = f"http://127.0.0.1:{free_port()}"
    ground.start(program, "serve", "--no-agent", "--listen", url.removeprefix("http://"), ready="Listening")
    (ground.folder / "token").write_text(ground.run(program, "token", "create", "--role", "agent"))
    joining = ["--server", url, "--token-file", "token", "--isolation", "host", "--parallel", str(SLOTS)]
    ground.start(program, "agent", *joining, ready="connected")

    workflow = ground.folder / "remote" / ".github" / "workflows" / "ci.yml"
    workflow.parent.mkdir(parents=True)
    git = ["git", "-C", "remote", "-c", "user.name=b", "-c", "user.email=b@example.com"]
    ground.run(*git, "init", "-q", "-b", "main")
    ground.run(*git, "commit", "-q", "--allow-empty", "-m", "start")
    (ground.folder / "secret").write_text("secret")
    ground.run(program, "repo", "add", "b/b", "--url", "remote", "--forge", "git", "--webhook-secret-file", "secret")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def push(jobs: int) -> Callable[[], None]:
        matrix = {"n": list(range(jobs))}
        job = {"runs-on": "ubuntu-latest", "strategy": {"matrix": matrix}, "steps": [{"run": ground.step.read_text()}]}
        workflow.write_text(json.dumps({"on": "push", "jobs": {"job": job}}))
        ground.run(*git, "add", ".")
        ground.run(*git, "commit", "-q", "--allow-empty", "-m", "change")
        after, before = ground.run(*git, "rev-parse", "HEAD", "HEAD~").split()
        body = json.dumps({"ref": "refs/heads/main", "before": before, "after": after}).encode()
        signature = "sha256=" + hmac.new(b"secret", body, hashlib.sha256).hexdigest()
        headers = {"X-GitHub-Event": "push", "X-Hub-Signature-256": signature, "Content-Type": "application/json"}
        return lambda: opener.open(urllib.request.Request(f"{url}/hooks/b/b", body, headers)).close()

    return push


def compare(folder: Path, env: dict[str, str], program: str) -> Iterator[dict[str, float]]:
    """The seconds to the first step, and then those for each of many jobs. The floor is Buildbot."""
    with contextlib.ExitStack() as stack:
        ground = Ground(folder, {**env, "CIORCH_HOME": str(folder / "state")}, stack)
        triggers = {"floor": _buildbot(ground), "ciorch": _ciorch(ground, program)}
        for jobs, rounds in ((1, 15), (100, 3)):
            times = [{name: ground.seconds(each, jobs) for name, each in triggers.items()} for _ in range(rounds + 1)]
            yield {name: statistics.median(each[name] for each in times[1:]) for name in triggers}
