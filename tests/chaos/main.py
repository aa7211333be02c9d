"""Kills, partitions and full disks for real servers and three agents. Start it through scripts/chaos."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from cluster import Cluster, Violation, require, run
from full_disks import fill_disks
from pushes import Forge
from standby import StandbyCluster, StandbyStorm
from storm import Storm, weather_storm


def play(part: str, options: argparse.Namespace, folder: Path) -> None:
    began = time.monotonic()
    program = options.program.resolve()
    cluster = (
        StandbyCluster(program, folder)
        if part == "standby"
        else Cluster(program, folder, "1G" if part == "storm" else "64M")
    )
    try:
        forge = Forge(cluster)
        cluster.start()
        if part == "storm":
            tally = weather_storm(Storm(cluster, options.seed), forge, options.jobs, options.faults)
        elif part == "standby":
            tally = weather_storm(StandbyStorm(cluster, options.seed), forge, options.jobs, options.faults)
            require(tally["lost attempts"] == 0, "a job has run again, though no agent was lost")
        else:
            tally = fill_disks(cluster, forge)
        cluster.stop_and_check()
    except Violation:
        run("tar", "-C", cluster.daemon.disk, "--warning=none", "--exclude=filler", "-cf", folder / "daemon.tar", ".")
        raise
    finally:
        cluster.remove()
    figures = ", ".join(f"{count} {name}" for name, count in tally.items())
    print(f"{part}: passed in {time.monotonic() - began:.0f} s with {figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--only", choices=["storm", "disks", "standby"])
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--faults", type=int, default=150, help="the least number of kills and partitions")
    parser.add_argument("--seed", type=int, default=1, help="of the faults; their timing is not repeatable")
    options = parser.parse_args()
    if os.getppid() != 1 or "CIORCH_TEST_ENGINES" not in os.environ:
        sys.exit("start it through scripts/chaos, as root and with dockerd and busybox installed")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # or the nodes of a run in the background would ignore it
    run("mount", "--make-rshared", "/")  # as under systemd, so that a leaked mount shows here
    folder = Path(tempfile.mkdtemp(prefix="ciorch-chaos-"))
    try:
        for part in [options.only] if options.only else ["storm", "disks", "standby"]:
            play(part, options, folder / part)
    except Violation as violation:
        sys.exit(f"FAILED: {violation}\nThe logs and the daemon's state are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
