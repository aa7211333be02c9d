"""A daemon with one repository, and what the scale cases do to it."""

import contextlib
import hashlib
import hmac
import json
import ssl
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from http.client import HTTPResponse
from pathlib import Path
from typing import Any

from fleet import Ground, free_port


def megabytes(process: "subprocess.Popen[bytes]", kind: str) -> float:
    """VmRSS for what it has now, and VmHWM for the most that it has had."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(kind)) * 1024 / 1e6


def matrix_workflow(event: str, cells: int, label: str, script: str = "true") -> dict[str, object]:
    strategy = {"matrix": {"a": list(range(max(cells // 10, 1))), "b": list(range(min(cells, 10)))}}
    return {"on": event, "jobs": {"job": {"runs-on": label, "strategy": strategy, "steps": [{"run": script}]}}}


class Daemon:
    def __init__(
        self, ground: Ground, program: str, workflows: dict[str, dict[str, object]], config: dict[str, object]
    ) -> None:
        self.ground, self.program = ground, program
        folder = ground.folder / "remote" / ".github" / "workflows"
        folder.mkdir(parents=True)
        for name, workflow in workflows.items():
            (folder / name).write_text(json.dumps(workflow))
        self.git = ["git", "-C", "remote", "-c", "user.name=b", "-c", "user.email=b@example.com"]
        ground.run(*self.git, "init", "-q", "-b", "main")
        ground.run(*self.git, "add", ".")
        ground.run(*self.git, "commit", "-qm", "start")

        subject = ["-subj", "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.1"]
        ground.run("/usr/bin/openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", "key.pem")
        ground.run("/usr/bin/openssl", "req", "-x509", *subject, "-key", "key.pem", "-out", "certificate.pem")
        self.tls = ssl.create_default_context(cafile=ground.folder / "certificate.pem")
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self.tls)
        self.opener = urllib.request.build_opener(*handlers)
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        tls = {"certificate": "certificate.pem", "key": "key.pem"}
        settings = {"listen": f"127.0.0.1:{self.port}", "agent": False, "tls": tls}
        (ground.folder / "server.yml").write_text(json.dumps(settings | config))

        self.process = ground.start(program, "serve", "--config", "server.yml", ready="Listening")
        (ground.folder / "token").write_text(ground.run(program, "token", "create", "--role", "agent"))
        self.token = ground.run(program, "token", "create", "--role", "admin")
        (ground.folder / "secret").write_text("secret")
        source = ["--url", "remote", "--forge", "git", "--webhook-secret-file", "secret"]
        ground.run(program, "repo", "add", "b/b", *source)

    def start_agent(self) -> "subprocess.Popen[bytes]":
        joining = ["--server", self.url, "--ca-file", "certificate.pem", "--token-file", "token"]
        return self.ground.start(
            self.program, "agent", *joining, "--isolation", "host", "--parallel", "4", ready="conn"
        )

    def open(self, path: str, body: object = None) -> HTTPResponse:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, {"Authorization": f"Bearer {self.token}"})
        answer: HTTPResponse = self.opener.open(request)
        return answer

    def ask(self, path: str, body: object = None) -> Any:
        with self.open("/api/v1" + path, body) as answer:
            return json.load(answer)

    def gauge(self, name: str) -> int:
        with self.open("/metrics") as answer:
            lines = answer.read().decode().splitlines()
        return next(int(float(line.split()[1])) for line in lines if line.startswith(f"ciorch_{name} "))

    def dispatch(self, workflow: str) -> int:
        return int(self.ask("/repos/b/b/dispatches", {"workflow": workflow})["workflows"][0]["run"])

    def await_runs(self, pause: float = 0.05) -> None:
        """Until all have ended, which they must have done well."""
        while self.gauge("runs_unfinished") > 0:
            time.sleep(pause)
        if (run := self.ask("/runs?limit=1")["runs"][0])["conclusion"] != "success":
            with self.open(f"/api/v1/runs/{run['id']}/jobs/0/log") as log:
                raise SystemExit(f"a run has not succeeded: {run}\n{log.read()[-2000:].decode()}")

    def webhook(self, payload: object) -> bytes:
        """The whole of a signed request for a push."""
        body = json.dumps(payload).encode()
        signature = hmac.new(b"secret", body, hashlib.sha256).hexdigest()
        head = ["POST /hooks/b/b HTTP/1.1", "Host: bench", "X-GitHub-Event: push", "Content-Type: application/json"]
        head += [f"X-Hub-Signature-256: sha256={signature}", f"Content-Length: {len(body)}", "", ""]
        return "\r\n".join(head).encode() + body


@contextlib.contextmanager
def running_daemon(
    env: dict[str, str], program: str, workflows: dict[str, dict[str, object]], config: dict[str, object] | None = None
) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory(prefix="ciorch-bench-") as folder, contextlib.ExitStack() as stack:
        yield Daemon(
            Ground(Path(folder), {**env, "CIORCH_HOME": f"{folder}/state"}, stack), program, workflows, config or {}
        )
