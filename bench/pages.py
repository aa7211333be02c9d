"""Times how long the web interface takes to open a large log and a large run, beside small ones."""

import contextlib
import json
import os
import statistics
from collections.abc import Iterator
from pathlib import Path

from fleet import Ground, free_port

ROUNDS = 9
LINE = "tests/unit/test_lerp.py::test_lerp_broadcast[float32-cpu] PASSED   line %.0f."


def _log(lines: int) -> tuple[dict[str, object], dict[str, str]]:
    page = {"path": "/jobs/0", "selector": ".log-row", "text": f"line {lines}."}
    return {"steps": [{"run": f"seq -f '{LINE}' {lines}"}]}, page


def _matrix(side: int, selector: str) -> tuple[dict[str, object], dict[str, str]]:
    strategy = {"fail-fast": False, "matrix": {"a": list(range(side)), "b": list(range(side))}}
    job: dict[str, object] = {"strategy": strategy, "steps": [{"run": "[ ${{ matrix.a }} != 3 ]"}]}
    return job, {"path": "", "selector": selector, "text": ""}


def compare(folder: Path, env: dict[str, str], program: str) -> Iterator[dict[str, float]]:
    """The seconds for the logs, and then for the runs. The floor is the small one."""
    # The first two are opened before the clock starts, as a user has opened other pages before.
    cases = [
        *(_log(10), _matrix(4, ".tile")),
        *(_log(1000), _log(1_000_000)),
        *(_matrix(10, ".tile"), _matrix(100, "canvas[width]")),
    ]
    env = {**env, "CIORCH_HOME": str(folder / "state"), "PATH": os.environ["PATH"]}
    with contextlib.ExitStack() as stack:
        ground = Ground(folder, env, stack)
        for job, _ in cases:
            workflow = {"on": "push", "jobs": {"job": {"runs-on": "ubuntu-latest", **job}}}
            (folder / "w.yml").write_text(json.dumps(workflow))
            ground.run("bash", "-c", '"$0" run w.yml --isolation host > output; (($? < 2))', program)
        token = ground.run(program, "token", "create", "--role", "viewer")
        pages = json.dumps([{**page, "path": f"/runs/{run}{page['path']}"} for run, (_, page) in enumerate(cases, 1)])

        rounds = []
        for _ in range(ROUNDS + 1):
            address = f"127.0.0.1:{free_port()}"
            server = ground.start(program, "serve", "--no-agent", "--listen", address, ready="Listening")
            browsing = ["node", str(Path(__file__).with_name("open-pages.mjs"))]
            answer = ground.run(*browsing, f"http://{address}", token, pages)
            rounds.append(json.loads(answer))
            server.terminate()
            server.wait()
    medians = [statistics.median(times) for times in zip(*rounds[1:], strict=True)]
    for small in (2, 4):
        yield {"floor": medians[small], "ciorch": medians[small + 1]}
