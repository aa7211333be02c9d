"""From submitting a job to its first command, with sbatch alone and with `ciorch run --pool slurm`."""

import contextlib
import json
import random
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from fleet import Ground, Trigger

CLUSTER = Path(__file__).resolve().parent.parent / "tests" / "pool" / "slurm-cluster"
ROUNDS = 21


def compare(folder: Path, env: dict[str, str], program: str) -> dict[str, float]:
    folder.chmod(0o755)  # munge insists
    (folder / "slurm").mkdir()
    own = {"CIORCH_HOME": str(folder / "state"), "SLURM_CONF": str(folder / "slurm/slurm.conf"), "TMPDIR": str(folder)}
    with contextlib.ExitStack() as stack:
        ground = Ground(folder, {**env, **own, "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}, stack)
        cluster = ground.start("unshare", "--net", str(CLUSTER), str(folder / "slurm"), ready="ready")
        stack.callback(cluster.kill)
        job = {"runs-on": "ubuntu-latest", "steps": [{"run": ground.step.read_text()}]}
        (folder / "w.yml").write_text(json.dumps({"on": "push", "jobs": {"job": job}}))
        started: list[subprocess.Popen[bytes]] = []
        generator = random.Random(1)

        def submitting(*argv: str) -> Trigger:
            def prepare(_jobs: int) -> Callable[[], None]:
                while started:
                    started.pop().wait()
                time.sleep(generator.random())  # Slurm schedules on a beat
                return lambda: started.append(ground.start("nsenter", f"--net=/proc/{cluster.pid}/ns/net", *argv))

            return prepare

        pooled = ["--pool", "slurm", "--listen", "127.0.0.1", "--allow-write", str(folder / "marks")]
        triggers = {
            "floor": submitting("sbatch", "--output=/dev/null", "--wrap", f"bash -e {ground.step}"),
            "ciorch": submitting(program, "run", "w.yml", *pooled),
        }
        times = [{name: ground.seconds(each, 1) for name, each in triggers.items()} for _ in range(ROUNDS + 1)]
        started.pop().wait()
        return {name: statistics.median(each[name] for each in times[1:]) for name in triggers}
