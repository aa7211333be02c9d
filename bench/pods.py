"""From submitting a Job to its first command, with kubectl alone and with `ciorch run --pool`."""

import contextlib
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from fleet import Ground, Trigger

CLUSTER = Path(__file__).resolve().parent.parent / "tests" / "with-kubernetes"
ROUNDS = 9
AGENT = "ciorch.test/agent:1"
BUSYBOX = "ciorch.test/busybox:1"


def compare(folder: Path, env: dict[str, str], program: str) -> dict[str, float]:
    """The seconds of `floor`, of `ciorch` in the pool's image, and of ciorch in a `container` of the job's."""
    argv = [str(CLUSTER), program, sys.executable, __file__, str(folder), program]
    env = {**env, "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    output = subprocess.run(argv, env=env, check=True, stdout=subprocess.PIPE).stdout
    return dict(json.loads(output))


def _write_files(ground: Ground) -> None:
    marks = str(ground.folder / "marks")
    step = ground.step.read_text()
    volumes = [{"name": "marks", "hostPath": {"path": marks}}]
    model = {"name": "job", "volumeMounts": [{"name": "marks", "mountPath": marks}]}
    plain = {**model, "image": BUSYBOX, "command": ["sh", "-ec", step]}
    pod = {"spec": {"restartPolicy": "Never", "volumes": volumes, "containers": [plain]}}
    pool = {"driver": "kubernetes", "labels": ["k"], "namespace": "default", "image": AGENT, "pod-template": "pod"}
    job = {"runs-on": "k", "steps": [{"run": step}]}
    files = {
        "floor": {"metadata": {"name": "floor"}, "spec": {"ttlSecondsAfterFinished": 0, "template": pod}},
        "pod": {"spec": {"volumes": volumes, "containers": [model]}},
        "config": {"pools": {"k": pool}},
        "ciorch.yml": {"on": "push", "jobs": {"job": job}},
        "container.yml": {"on": "push", "jobs": {"job": {**job, "container": BUSYBOX}}},
    }
    for name, content in files.items():
        (ground.folder / name).write_text(json.dumps(content))


def _measure(folder: Path, program: str) -> dict[str, float]:
    if "CIORCH_TEST_KUBERNETES" not in os.environ:
        raise SystemExit("Kubernetes needs root, and 'scripts/install-dependencies kubernetes'")
    with contextlib.ExitStack() as stack:
        ground = Ground(folder, {**os.environ, "CIORCH_HOME": str(folder / "state")}, stack)
        _write_files(ground)
        generator = random.Random(1)

        def submitting(*argv: str) -> Trigger:
            def submit() -> None:
                ground.start(*argv)

            def prepare(_jobs: int) -> Callable[[], None]:
                while ground.run("kubectl", "get", "jobs,pods", "--namespace=default", "--output=name"):
                    time.sleep(0.3)
                time.sleep(generator.random())  # the kubelet looks at its containers on a beat
                return submit

            return prepare

        pooled = ["--pool", "k", "--config", "config", "--listen", os.environ["CIORCH_TEST_HOST"]]
        triggers = {
            "floor": submitting("kubectl", "create", "--raw", "/apis/batch/v1/namespaces/default/jobs", "-f", "floor"),
            **{name: submitting(program, "run", f"{name}.yml", *pooled) for name in ("ciorch", "container")},
        }
        times = [{name: ground.seconds(each, 1) for name, each in triggers.items()} for _ in range(ROUNDS + 1)]
        return {name: statistics.median(each[name] for each in times[1:]) for name in triggers}


if __name__ == "__main__":
    print(json.dumps(_measure(Path(sys.argv[1]), sys.argv[2])))
