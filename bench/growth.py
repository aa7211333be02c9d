"""Measures what must not grow with the load: the cost of a job or an upload, and the server's threads and latency."""

import contextlib
import http.client
import json
import os
import resource
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from daemon import Daemon, matrix_workflow, running_daemon
from measure import Command, medians
from row import Row

# How much more each of ten times as many may cost, and still count as flat.
FLAT = 1.2


def _each_of_many(env: dict[str, str], program: str, what: str, cells: int, steps: list[dict[str, object]]) -> Row:
    with tempfile.TemporaryDirectory(prefix="ciorch-bench-") as folder:

        def running(count: int) -> Command:
            matrix = {"a": list(range(count // 10)), "b": list(range(10))}
            job = {"runs-on": "ubuntu-latest", "strategy": {"matrix": matrix}, "steps": steps}
            Path(folder, f"{count}.yml").write_text(json.dumps({"on": "push", "jobs": {"job": job}}))
            argv = [program, "run", f"{count}.yml", "--isolation", "host", "--parallel", "4"]
            return Command(argv, Path(folder), {**env, "CIORCH_HOME": f"{folder}/state"})

        seconds = medians({"floor": running(cells), "ciorch": running(10 * cells)}, 3)
    each = {"floor": seconds["floor"] / cells * 1000, "ciorch": seconds["ciorch"] / cells * 100}
    return Row(f"each of {10 * cells:,} {what} (floor: each of {cells})", each, FLAT, unit="ms")


def many_jobs(env: dict[str, str], program: str) -> Iterator[Row]:
    yield _each_of_many(env, program, "jobs", 250, [{"run": "true"}])


def many_uploads(env: dict[str, str], program: str) -> Iterator[Row]:
    upload = {"name": "file-${{ matrix.a }}-${{ matrix.b }}", "path": "file"}
    steps: list[dict[str, object]] = [{"run": "echo 1 > file"}, {"uses": "actions/upload-artifact@v4", "with": upload}]
    yield _each_of_many(env, program, "jobs that upload an artifact", 300, steps)


def threads(env: dict[str, str], program: str) -> Iterator[Row]:
    followers, repositories = 2000, 1000
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    workflow = matrix_workflow("workflow_dispatch", 1, "linux", "while sleep 1; do echo more; done")
    with running_daemon(env, program, {"w.yml": workflow}) as daemon, contextlib.ExitStack() as stack:

        def count() -> int:
            return len(os.listdir(f"/proc/{daemon.process.pid}/task"))

        daemon.start_agent()
        run = daemon.dispatch("w.yml")
        stack.callback(daemon.ask, f"/runs/{run}/cancel", {})
        time.sleep(2)
        before = count()
        for index in range(repositories):
            source = ["--url", "remote", "--forge", "git", "--poll", "off"]
            daemon.ground.run(program, "repo", "add", f"b/other{index}", *source)
        for _ in range(followers):
            stack.enter_context(daemon.open(f"/api/v1/runs/{run}/events"))
        time.sleep(2)
        name = "server: threads with 2,000 followers of a job and 1,000 repositories (floor: with none)"
        yield Row(name, {"floor": before, "ciorch": count()}, 1, unit="threads")


def _slowest_percent(daemon: Daemon) -> float:
    """The 99th percentile, in milliseconds, of requests that are sent in turn on one connection."""
    times = []
    with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", daemon.port, context=daemon.tls)) as connection:
        for path in ["/runs?limit=20", "/runs/1", "/agents"] * 500:
            time.sleep(0.002)
            began = time.perf_counter()
            connection.request("GET", "/api/v1" + path, headers={"Authorization": f"Bearer {daemon.token}"})
            answer = connection.getresponse()
            answer.read()
            times.append(time.perf_counter() - began)
            if answer.status != 200:
                raise SystemExit(f"{path} has answered {answer.status}")
    return statistics.quantiles(times, n=100)[-1] * 1000


def latency(env: dict[str, str], program: str) -> Iterator[Row]:
    with running_daemon(
        env, program, {"w.yml": matrix_workflow("workflow_dispatch", 100, "linux", "seq 1000")}
    ) as daemon:
        daemon.start_agent()
        for _ in range(20):
            daemon.dispatch("w.yml")
        daemon.await_runs()
        idle = _slowest_percent(daemon)
        for _ in range(200):
            daemon.dispatch("w.yml")
        loaded = _slowest_percent(daemon)
        if daemon.gauge("jobs_queued") == 0:
            raise SystemExit("the load has ended before the measurement")
    name = "server: the API's 99th percentile while jobs run as fast as they can (floor: idle)"
    yield Row(name, {"floor": idle, "ciorch": loaded}, 3, unit="ms")


CASES = (many_jobs, many_uploads, threads, latency)
