"""Short jobs of an ordinary user in a base and on the host, and `docker run` beside them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from measure import Command, medians

ENGINES = Path(__file__).resolve().parent.parent / "tests" / "with-engines"
CELLS = 50


def compare(folder: Path, program: str) -> dict[str, float]:
    """The seconds of CELLS jobs on the `host` and in a `base`, and of one container of `docker`."""
    argv = [str(ENGINES), "unshare", "--mount", sys.executable, __file__, str(folder), program]
    return dict(json.loads(subprocess.run(argv, check=True, stdout=subprocess.PIPE).stdout))


def _measure(folder: Path, program: str) -> dict[str, float]:
    """For a mount namespace of its own, in which it gives nobody subordinate ids."""
    project = folder / "project"
    project.mkdir()
    job = {"runs-on": "ubuntu-latest", "strategy": {"matrix": {"n": list(range(CELLS))}}, "steps": [{"run": "true"}]}
    (project / "w.yml").write_text(json.dumps({"on": "push", "jobs": {"job": job}}))
    (folder / "ids").write_text("65534:3000000:65536\n")
    run = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", str(shutil.copy(program, folder))]
    run += ["run", "w.yml", "--parallel", "1", "--base", "local"]
    subprocess.run(["chown", "-R", "65534:65534", folder], check=True)
    for name in ("/etc/subuid", "/etc/subgid"):
        subprocess.run(["mount", "--bind", folder / "ids", name], check=True)
    env = {name: value for name, value in os.environ.items() if "PROXY" in name.upper()}
    env |= {"PATH": "/usr/bin:/bin", "HOME": str(folder), "CIORCH_LOCKS": str(folder / "locks")}
    commands = {
        "base": Command(run, project, env),
        "host": Command([*run, "--isolation", "host"], project, env),
        "docker": Command(["docker", "run", "--rm", "ciorch-test/busybox", "true"], project, dict(os.environ)),
    }
    return medians(commands, 7)


if __name__ == "__main__":
    print(json.dumps(_measure(Path(sys.argv[1]), sys.argv[2])))
