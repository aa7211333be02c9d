"""A server on PostgreSQL and MinIO, which tests/with-storage starts."""

import os
import statistics
import subprocess
import time
import uuid
from collections.abc import Iterator

import scale
from daemon import Daemon, matrix_workflow, megabytes, running_daemon
from row import Row

KEYS = {"AWS_ACCESS_KEY_ID": "ciorch", "AWS_SECRET_ACCESS_KEY": "open-sesame"}


def _new_storage() -> dict[str, object]:
    if "CIORCH_TEST_POSTGRES" not in os.environ:
        raise SystemExit("run the storage cases through tests/with-storage")
    name, database = "b" + uuid.uuid4().hex, os.environ["CIORCH_TEST_POSTGRES"]
    subprocess.run(["psql", "--quiet", "--command", f"CREATE SCHEMA {name}", database], check=True)
    bucket = {"url": f"s3://ciorch/{name}", "endpoint": os.environ["CIORCH_TEST_S3"]}
    return {"database": f"{database}?options=-csearch_path%3D{name}", "bucket": bucket}


def dispatch(env: dict[str, str], program: str) -> Iterator[Row]:
    chain = {
        f"j{n}": {"runs-on": "linux", "needs": [f"j{n - 1}"][:n], "steps": [{"run": "echo done"}]} for n in range(50)
    }
    workflows: dict[str, dict[str, object]] = {
        "cells.yml": matrix_workflow("workflow_dispatch", 250, "linux", "echo done"),
        "chain.yml": {"on": "workflow_dispatch", "jobs": chain},
        "fleet.yml": matrix_workflow("workflow_dispatch", 1000, "simulated"),
    }

    def seconds(daemon: Daemon, workflow: str) -> float:
        began = time.perf_counter()
        daemon.dispatch(workflow)
        daemon.await_runs(0.01)
        return time.perf_counter() - began

    with (
        running_daemon(env, program, workflows) as sqlite,
        running_daemon(env | KEYS, program, workflows, _new_storage()) as postgres,
    ):
        daemons = {"floor": sqlite, "ciorch": postgres}
        for each in daemons.values():
            each.start_agent()
        for name, workflow in (("250 cells", "cells.yml"), ("a chain of 50 jobs", "chain.yml")):
            times = [{key: seconds(each, workflow) for key, each in daemons.items()} for _ in range(8)]
            amounts = {key: statistics.median(each[key] for each in times[1:]) for key in daemons}
            yield Row(f"PostgreSQL and S3: {name} on one agent (floor: SQLite and files)", amounts, 2)
        amounts = {}
        for key, each in daemons.items():
            with scale.simulated_fleet(each, "fleet.yml") as seconds_with:
                amounts[key] = statistics.median(seconds_with(1000) for _ in range(7))
        name = "PostgreSQL and S3: 1,000 dispatches to 5,000 agents (floor: SQLite and files)"
        yield Row(name, amounts, 2, megabytes(postgres.process, "VmHWM"), 600)


def large_artifact(env: dict[str, str], program: str) -> Iterator[Row]:
    """The floor is rclone, which also sends four parts at a time, each with its MD5."""
    storage = _new_storage()
    step = {"uses": "actions/upload-artifact@v4", "with": {"name": "model", "path": "${{ inputs.path }}"}}
    workflow: dict[str, object] = {
        "on": {"workflow_dispatch": {"inputs": {"path": {}}}},
        "jobs": {"job": {"runs-on": "linux", "steps": [step]}},
    }
    with running_daemon(
        env | KEYS, program, {"w.yml": workflow}, storage | {"retention": {"runs": "3s", "objects": "1s"}}
    ) as daemon:
        daemon.start_agent()
        ground = daemon.ground
        ground.run("/bin/sh", "-c", "head -c 2000000000 /dev/urandom > model; head -c 20000000 model > small")
        remote = f":s3,provider=Minio,env_auth=true,endpoint='{os.environ['CIORCH_TEST_S3']}':ciorch/{uuid.uuid4().hex}"
        rclone = ["/usr/bin/rclone", "--config", "", "--s3-no-check-bucket", "--s3-chunk-size", "8M"]

        def upload(name: str) -> None:
            inputs = {"path": str(ground.folder / name)}
            daemon.ask("/repos/b/b/dispatches", {"workflow": "w.yml", "inputs": inputs})
            daemon.await_runs()

        upload("small")
        before = megabytes(daemon.process, "VmHWM")
        times: dict[str, list[float]] = {"floor": [], "ciorch": []}
        for _ in range(3):
            for key, taken in times.items():
                time.sleep(6)  # for retention to remove the last one
                os.sync()
                began = time.perf_counter()
                upload("model") if key == "ciorch" else ground.run(*rclone, "copyto", "model", remote)
                taken.append(time.perf_counter() - began)
            ground.run(*rclone, "deletefile", remote)
        amounts = {key: statistics.median(taken) for key, taken in times.items()}
        yield Row("S3: a job that uploads an artifact of 2 GB (floor: rclone)", amounts, 1.3)
        amounts = {"floor": before, "ciorch": megabytes(daemon.process, "VmHWM")}
        yield Row("S3: the server's peak memory with that (floor: with 20 MB)", amounts, 1.2, unit="MB")


CASES = (dispatch, large_artifact)
