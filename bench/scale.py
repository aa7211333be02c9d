"""Loads the daemon with more agents, cells, webhooks, readers and history than a team would."""

import asyncio
import contextlib
import os
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from daemon import Daemon, matrix_workflow, megabytes, running_daemon
from row import Row

AGENTS = 5000
# Each agent takes several descriptors, and a process may have only so many.
SIMULATORS = 4


@contextlib.contextmanager
def simulated_fleet(daemon: Daemon, workflow: str) -> Iterator[Callable[[int], float]]:
    """Gives what times 1,000 dispatches, with at least that many cells queued."""
    simulator = Path(daemon.program).parent / "bench" / "simulated_agents"
    argv = [str(simulator), daemon.url, "certificate.pem", "token", str(AGENTS // SIMULATORS)]
    with contextlib.ExitStack() as stack:
        pipe = subprocess.PIPE
        simulators = [
            stack.enter_context(subprocess.Popen(argv, cwd=daemon.ground.folder, stdin=pipe, stdout=pipe))
            for _ in range(SIMULATORS)
        ]

        def order(line: str) -> None:
            for each in simulators:
                assert each.stdin is not None
                os.write(each.stdin.fileno(), line.encode())
            if not all(each.stdout and each.stdout.readline() for each in simulators):
                raise SystemExit("the simulated agents have ended")

        def seconds_with(queued: int) -> float:
            while daemon.gauge("jobs_queued") < queued:
                daemon.dispatch(workflow)
            order(f"hold {AGENTS // SIMULATORS}\n")
            time.sleep(0.5)  # for the store to catch up
            began = time.perf_counter()
            order(f"finish {1000 // SIMULATORS}\n")
            return time.perf_counter() - began

        order("")
        yield seconds_with


def large_fleet(env: dict[str, str], program: str) -> Iterator[Row]:
    with (
        running_daemon(env, program, {"w.yml": matrix_workflow("workflow_dispatch", 1000, "simulated")}) as daemon,
        simulated_fleet(daemon, "w.yml") as seconds_with,
    ):
        short, long = (statistics.median(seconds_with(queued) for _ in range(7)) for queued in (1000, 100_000))
        name = "server: 1,000 dispatches to 5,000 agents, 100,000 cells queued (floor: 1,000 queued)"
        yield Row(name, {"floor": short, "ciorch": long}, 2, megabytes(daemon.process, "VmHWM"), 600)


def webhooks(env: dict[str, str], program: str) -> Iterator[Row]:
    count = 1000
    with running_daemon(env, program, {"w.yml": matrix_workflow("push", 1, "absent")}) as daemon:
        commit = daemon.ground.run(*daemon.git, "rev-parse", "HEAD")
        branches = [f"refs/heads/branch-{index}" for index in range(count)]
        for branch in branches:
            (daemon.ground.folder / "remote" / ".git" / branch).write_text(commit + "\n")
        # Of about the size of GitHub's.
        push = {"before": "0" * 40, "after": commit, "sender": {f"url{index}": "u" * 70 for index in range(100)}}
        requests = [daemon.webhook({**push, "ref": branch}) for branch in branches]

        async def send(request: bytes) -> bytes:
            reader, writer = await asyncio.open_connection("127.0.0.1", daemon.port, ssl=daemon.tls)
            writer.write(request)
            status = await reader.readline()
            writer.transport.abort()
            return status

        async def send_all() -> list[bytes]:
            return await asyncio.gather(*map(send, requests))

        began = time.perf_counter()
        statuses = set(asyncio.run(send_all()))
        taken = time.perf_counter() - began
        while daemon.gauge("deliveries_pending") > 0:
            time.sleep(0.2)
        if statuses != {b"HTTP/1.1 202 Accepted\r\n"} or daemon.gauge("runs_unfinished") != count:
            raise SystemExit(f"{count} webhooks got {statuses}, and started {daemon.gauge('runs_unfinished')} runs")
        name = "server: the last answer to 1,000 webhooks at once (floor: the forges' limit)"
        yield Row(name, {"floor": 10, "ciorch": taken}, 1, megabytes(daemon.process, "VmHWM"))


def slow_readers(env: dict[str, str], program: str) -> Iterator[Row]:
    readers, rounds = 20, 7
    script = "seq 3000000; echo > $MARKS; read < $GO; seq 20000000"
    with tempfile.TemporaryDirectory(prefix="ciorch-bench-") as pipes:
        marks, go = Path(pipes) / "marks", Path(pipes) / "go"
        os.mkfifo(marks)
        os.mkfifo(go)
        script = f"MARKS={marks} GO={go}; {script}"
        with running_daemon(
            env, program, {"w.yml": matrix_workflow("workflow_dispatch", 1, "linux", script)}
        ) as daemon:
            daemon.start_agent()

            def seconds_with(count: int) -> float:
                run = f"/api/v1/runs/{daemon.dispatch('w.yml')}"
                marks.read_text()
                time.sleep(1)  # for the first part to be stored, which is more than the sockets hold
                with contextlib.ExitStack() as stack:
                    for path in [f"{run}/jobs/0/log", f"{run}/events"] * count:
                        stack.enter_context(daemon.open(path))
                    time.sleep(0.5)
                    began = time.perf_counter()
                    go.write_text("\n")
                    daemon.await_runs(0.02)
                    return time.perf_counter() - began

            times = [(seconds_with(0), seconds_with(readers)) for _ in range(rounds)]
    alone, watched = map(statistics.median, zip(*times, strict=True))
    name = "server: a job writes 170 MB while 20 readers of its log stall (floor: no readers)"
    yield Row(name, {"floor": alone, "ciorch": watched}, 1.1)


def _repeat_first_run(state: Path, runs: int) -> None:
    with contextlib.closing(sqlite3.connect(state / "ciorch.db")) as database, database:
        last: int = database.execute("SELECT max(id) FROM runs").fetchone()[0]
        database.execute("CREATE TEMP TABLE copies (new INTEGER PRIMARY KEY)")
        database.executemany("INSERT INTO copies VALUES (?)", ((run,) for run in range(last + 1, runs + 1)))
        for table in ("runs", "requests", "cells", "baselines"):
            key, *rest = (row[1] for row in database.execute(f"PRAGMA table_info({table})"))
            if table == "runs":
                rest[rest.index("record")] = "json_set(record, '$.id', new, '$.first_id', new, '$.number', new)"
            columns = ", ".join(rest)
            database.execute(
                f"INSERT INTO {table} SELECT new, {columns} FROM copies CROSS JOIN {table} WHERE {key} = 1"
            )
    for run in range(last + 1, runs + 1):
        (state / "runs" / str(run)).mkdir()
        shutil.copyfile(state / "runs" / "1" / "grant.json", state / "runs" / str(run) / "grant.json")


def long_history(env: dict[str, str], program: str) -> Iterator[Row]:
    rounds = 15
    with running_daemon(env, program, {"w.yml": matrix_workflow("workflow_dispatch", 10, "linux")}) as daemon:
        agent = daemon.start_agent()
        daemon.dispatch("w.yml")
        daemon.await_runs()
        for process in (agent, daemon.process):
            process.terminate()
            process.wait()
        ground = daemon.ground
        small, large = ground.folder / "state", ground.folder / "large"
        _repeat_first_run(small, 100)
        shutil.copytree(small, large, ignore=shutil.ignore_patterns("*.sock"))
        _repeat_first_run(large, 100_000)
        os.sync()

        def seconds_in(state: Path) -> tuple[float, float]:
            argv, pipe = [program, "serve", "--config", "server.yml"], subprocess.PIPE
            its_env = {**ground.env, "CIORCH_HOME": str(state)}
            began = time.perf_counter()
            with subprocess.Popen(argv, cwd=ground.folder, env=its_env, stdout=pipe, stderr=pipe) as server:
                assert server.stdout is not None
                server.stdout.readline()
                daemon.open("/healthz").close()
                started = time.perf_counter()
                for query in ("", "?repository=b/b", "?before=60"):
                    if len(daemon.ask("/runs" + query)["runs"]) < 20:
                        raise SystemExit("the run list is short")
                listed = time.perf_counter()
                server.kill()
            return started - began, listed - started

        times = [(*seconds_in(small), *seconds_in(large)) for _ in range(rounds + 1)]
    medians = list(map(statistics.median, zip(*times[1:], strict=True)))
    for index, what in enumerate(("start-up", "the run list")):
        name = f"server: {what} with 1,000,000 finished cells (floor: 1,000)"
        yield Row(name, {"floor": medians[index], "ciorch": medians[index + 2]}, 2)


def steady_memory(env: dict[str, str], program: str) -> Iterator[Row]:
    batch = 100
    with running_daemon(env, program, {"w.yml": matrix_workflow("workflow_dispatch", batch, "linux")}) as daemon:
        agent = daemon.start_agent()

        def megabytes_after(jobs: int) -> list[float]:
            for _ in range(jobs // batch // 10):
                for _ in range(10):
                    daemon.dispatch("w.yml")
                daemon.await_runs()
            return [megabytes(process, "VmRSS") for process in (daemon.process, agent)]

        early, late = megabytes_after(10_000), megabytes_after(40_000)
    for what, before, after in zip(("server", "agent"), early, late, strict=True):
        name = f"{what}: memory after 50,000 jobs (floor: after 10,000)"
        yield Row(name, {"floor": before, "ciorch": after}, 1.1, after, unit="MB")


CASES = (large_fleet, webhooks, slow_readers, long_history, steady_memory)
