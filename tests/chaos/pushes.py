"""A repository that is pushed to, and its signed webhooks."""

import hmac
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from cluster import REPOSITORY, SECRET, Cluster, request, require, run


@dataclass
class Push:
    commit: str
    body: bytes
    # The daemon's id for it, once that has acknowledged it.
    delivery: int | None = None
    refusal: str = ""

    def deliver(self) -> bool:
        signature = hmac.new(SECRET.encode(), self.body, "sha256").hexdigest()
        headers = {"X-GitHub-Event": "push", "X-GitHub-Delivery": self.commit, "Content-Type": "application/json"}
        headers["X-Hub-Signature-256"] = f"sha256={signature}"
        status, body = request("POST", f"/hooks/{REPOSITORY}", headers, self.body)
        if status >= 500:
            self.refusal = body.decode()
            return False
        require(status < 300, f"a webhook is answered with {status}: {body!r}")
        answer = json.loads(body)
        is_known = answer["repeated"] and answer["delivery"] == self.delivery
        require(self.delivery is None or is_known, f"the delivery {self.delivery} is forgotten")
        self.delivery = answer["delivery"]
        return True


class Forge:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.pushes: list[Push] = []
        workflows = cluster.remote / ".github/workflows"
        workflows.mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("workflow.yml"), workflows)
        (cluster.remote / "ballast").write_bytes(os.urandom(cluster.ballast // 50))
        self.git("init", "--quiet", "--initial-branch", "main")
        self.git("add", ".")

    def git(self, *arguments: str) -> str:
        identity = ["-c", "user.name=chaos", "-c", "user.email=chaos@example.com"]
        return run("git", "-C", self.cluster.remote, *identity, *arguments)

    def push(self, image: str = "") -> Push:
        """With an image, one job of its run has a container."""
        self.git("commit", "--quiet", "--allow-empty", "--message", f"Push {len(self.pushes)}")
        commit = self.git("rev-parse", "HEAD")
        payload = {
            "ref": "refs/heads/main",
            "before": self.pushes[-1].commit if self.pushes else "0" * 40,
            "after": commit,
            "repository": {"full_name": REPOSITORY, "default_branch": "main"},
            "image": image,
            "ballast": self.cluster.ballast,
            "shared": str(self.cluster.shared),
        }
        self.pushes.append(Push(commit, json.dumps(payload).encode()))
        return self.pushes[-1]
