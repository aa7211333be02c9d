#!/usr/bin/env python3
"""Times ciorch beside a floor, act, actionlint, tar | zstd and Buildbot. Exits 1 when a target is missed."""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import bases
import fleet
import growth
import pages
import pods
import results
import scale
import slurm
import storage
from cases import Case, workflow_cases
from measure import Command, medians, peak_megabytes
from row import Row

PROJECT = Path(__file__).resolve().parent.parent
SECRET = "TOKEN=ghp_8Zq1xVw3Lr5Tn7Yb9Kd2Mf4Hj6Pc0Sg1Ae3U"


def _locate(program: str) -> str:
    found = shutil.which(program)
    if found is None:
        raise SystemExit(f"{program} is not on the PATH; see docs/performance.md")
    return found


class Bench:
    def __init__(self, ciorch: Path, scratch: Path, with_act: bool) -> None:
        self.with_act = with_act
        self.ciorch = str(ciorch.resolve())
        self.scratch = scratch
        self.project = scratch / "project"
        # Only these programs: with Node on the PATH, act starts it for every job.
        tools = scratch / "tools"
        tools.mkdir()
        for program in ("bash", "sh", "git", "seq", "xargs", "yes", "head", "tr", "sleep", "tar", "zstd"):
            (tools / program).symlink_to(_locate(program))
        self.env = {"PATH": str(tools), "HOME": str(scratch / "home"), "CIORCH_HOME": str(scratch / "state")}
        self.env["CIORCH_LOCKS"] = str(scratch / "locks")
        self.env["CIORCH_BASE"] = "host"
        for folder in (self.project, scratch / "home"):
            folder.mkdir()
        git = "git init -q -b main && git -c user.name=b -c user.email=b@example.com commit -q --allow-empty -m start"
        subprocess.run(["sh", "-c", git], cwd=self.project, env=self.env, check=True)

    def command(self, *argv: str) -> Command:
        return Command(list(argv), self.project, self.env)

    def running(self, name: str, jobs: dict[str, object], isolation: str = "host", parallel: int = 4) -> Command:
        (self.project / name).write_text(json.dumps({"on": "push", "jobs": jobs}, indent=1))
        return self.command(self.ciorch, "run", name, "--isolation", isolation, "--parallel", str(parallel))

    def workflow(self, case: Case) -> Row:
        for name, script in case.scripts.items():
            (self.project / name).write_text(script)
        ciorch = self.running("w.yml", dict(case.jobs))
        secret = ["--secret", SECRET] if case.has_secret else []
        ciorch.argv += secret
        commands = {"floor": self.command("bash", "-c", case.floor), "ciorch": ciorch}
        if case.target is None or (case.times_act and self.with_act):
            offline = ["--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"]
            on_host = ["-P", "ubuntu-latest=-self-hosted", "--concurrent-jobs", "4", *secret]
            commands["act"] = self.command(_locate("act"), "push", "-W", "w.yml", *offline, *on_host)
            commands["act"].env = {**self.env, "ACT_DISABLE_VERSION_CHECK": "1"}
        seconds = medians(commands, case.rounds)
        target = case.target or seconds["act"] / seconds["floor"]
        return Row(case.name, seconds, target, peak_megabytes(ciorch) if case.megabytes else None, case.megabytes)

    def lint(self, sample: Path) -> Row:
        copies = [f"copy{index}.yml" for index in range(500)]
        for name in copies:
            shutil.copyfile(sample, self.project / name)
        actionlint = self.command(_locate("actionlint"), "-shellcheck=", "-pyflakes=", *copies)
        actionlint.good_codes = (0, 1)
        seconds = medians({"floor": actionlint, "ciorch": self.command(self.ciorch, "lint", *copies)}, 5)
        return Row("lint 500 workflows (floor: actionlint)", seconds, 1)

    def cache(self) -> Iterator[Row]:
        data = self.scratch / "data"
        generator = random.Random(1)
        for index in range(20_000):
            file = data / f"package{index // 100}" / f"module{index}.so"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(generator.randbytes(12_500) + generator.randbytes(500).hex().encode() * 37 + b"\0" * 500)

        def using(action: str, **more: bool) -> Command:
            step = {"uses": f"actions/cache/{action}@v4", "with": {"path": str(data), "key": "k", **more}}
            return self.running(f"{action}.yml", {"only": {"runs-on": "ubuntu-latest", "steps": [step]}})

        def remove(path: Path) -> None:
            subprocess.run(["rm", "-rf", path], check=True)
            os.sync()

        save = using("save")
        save.prepare = lambda: remove(self.scratch / "state" / "caches")
        pack = self.command("bash", "-o", "pipefail", "-c", "tar -C .. --posix -c data | zstd -q -T0 -o ../data.tzst")
        pack.prepare = lambda: remove(self.scratch / "data.tzst")
        seconds = medians({"floor": pack, "ciorch": save}, 5)
        yield Row("save a cache of 1 GB in 20,000 files", seconds, 1.3, peak_megabytes(save), 150)

        restore = using("restore", **{"fail-on-cache-miss": True})
        unpack = self.command("bash", "-o", "pipefail", "-c", "zstd -qdc ../data.tzst | tar -C .. -x")
        restore.prepare = unpack.prepare = lambda: remove(data)
        seconds = medians({"floor": unpack, "ciorch": restore}, 5)
        yield Row("restore that cache", seconds, 1.3, peak_megabytes(restore), 150)

    def sandbox(self) -> Row:
        cells = 100
        matrix = {"n": list(range(cells))}
        job = {"runs-on": "ubuntu-latest", "strategy": {"matrix": matrix}, "steps": [{"run": "true"}]}
        jobs: dict[str, object] = {"only": job}
        commands = {
            "floor": self.running("w.yml", jobs, "host", 1),
            "ciorch": self.running("w.yml", jobs, "sandbox", 1),
        }
        seconds = medians(commands, 7)
        added = (seconds["ciorch"] - seconds["floor"]) / cells * 1000
        name = f"{cells} jobs in turn, the sandbox adding {added:.1f} ms to each (floor: no sandbox)"
        return Row(name, seconds, 1 + cells * 0.010 / seconds["floor"])

    def reuse(self) -> Row:
        """The job builds for a minute from 2,000 files, and leaves an artifact of 10 MB."""
        for index in range(2000):
            file = self.project / "source" / f"part{index // 100}" / f"file{index}.c"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"int f{index}(void);\n")
        steps = [
            {"uses": "actions/checkout@v4"},
            {"run": "sleep 60; head -c 10M /dev/urandom > program"},
            {"uses": "actions/upload-artifact@v4", "with": {"path": "program"}},
        ]
        job = {"runs-on": "ubuntu-latest", "reuse": {"paths": ["source"]}, "steps": steps}
        command = self.running("w.yml", {"build": job}, "sandbox")
        start = time.monotonic()
        subprocess.run(command.argv, cwd=self.project, env=self.env, check=True, capture_output=True)
        seconds = {"floor": time.monotonic() - start} | medians({"ciorch": command}, 7)
        shutil.rmtree(self.project / "source")
        return Row("a run whose job is reused (floor: its first run)", seconds, 0.02)

    def history(self) -> Row:
        """The long chain is last in the file. The work is 8 s for two slots, and that chain takes 4 s."""

        def sleeping(seconds: float, *needs: str) -> dict[str, object]:
            return {"runs-on": "ubuntu-latest", "needs": list(needs), "steps": [{"run": f"sleep {seconds}"}]}

        jobs: dict[str, object] = {f"short{index}": sleeping(0.5) for index in range(8)}
        jobs |= {"build": sleeping(1), "test": sleeping(2, "build"), "package": sleeping(1, "test")}
        commands = {"floor": self.command("sleep", "4"), "ciorch": self.running("dag.yml", jobs, "host", 2)}
        return Row("11 uneven jobs on 2 slots, with history (floor: their lower bound)", medians(commands, 3), 1.1)

    def shards(self) -> Row:
        """The tests take 40 s, and can be split into four parts of 10 s."""
        seconds = [7, 6, 5, 4, 3, 3, 2.5, 2, 1.5, 1.5, 1, 1, 0.5, 0.5, 0.5, 0.25, 0.25, 0.25, 0.25]
        tests = "".join(f"def test_{index}(): time.sleep({each})\n" for index, each in enumerate(seconds))
        (self.project / "test_uneven.py").write_text("import time\n" + tests)
        (self.project / "test_best.py").write_text("import time\ndef test_part(): time.sleep(10)\n")
        for program in ("awk", "mktemp"):
            (self.scratch / "tools" / program).symlink_to(_locate(program))
        pytest = f"/usr/bin/python3 -m pytest -q -p no:cacheprovider {self.project}"
        job = {"runs-on": "ubuntu-latest", "strategy": {"shards": 4}, "steps": [{"run": f"{pytest}/test_uneven.py"}]}
        best = self.command("bash", "-c", f"seq 4 | xargs -P 4 -I N {pytest}/test_best.py")
        commands = {"floor": best, "ciorch": self.running("shards.yml", {"only": job})}
        return Row("19 uneven pytest tests in 4 shards (floor: the best split)", medians(commands, 3), 1.05)

    def base(self) -> Iterator[Row]:
        with tempfile.TemporaryDirectory(prefix="ciorch-bench-", dir="/var/tmp") as folder:
            seconds = bases.compare(Path(folder), self.ciorch)
        added = (seconds["base"] - seconds["host"]) / bases.CELLS * 1000
        name = f"{bases.CELLS} jobs of an ordinary user, a base adding {added:.1f} ms to each (floor: no sandbox)"
        floor = seconds["host"]
        yield Row(name, {"floor": floor, "ciorch": seconds["base"]}, 1 + bases.CELLS * 0.030 / floor)
        each = {"floor": seconds["docker"], "ciorch": seconds["base"] / bases.CELLS}
        yield Row("one of those jobs, from start to end (floor: `docker run --rm IMAGE true`)", each, 1 / 15)

    def conda(self) -> Row:
        (self.scratch / "tools" / "micromamba").symlink_to(_locate("micromamba"))
        env = {
            **{name: value for name, value in os.environ.items() if "CERT" in name or "PROXY" in name.upper()},
            **self.env,
        }
        packages = ["python=3.12", "numpy"]
        step = {"run": "test -d $CONDA_PREFIX/lib/python3.12/site-packages/numpy"}
        job = {"runs-on": "ubuntu-latest", "conda": {"packages": packages}, "steps": [step]}
        ciorch = self.running("w.yml", {"only": job}, "sandbox")
        prefix = self.scratch / "created"
        create = self.command("micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge", *packages)
        create.prepare = lambda: shutil.rmtree(prefix, ignore_errors=True)
        ciorch.env = create.env = env
        seconds = medians({"floor": create, "ciorch": ciorch}, 3)
        return Row("a whole run with cached Python and NumPy (floor: a warm `micromamba create`)", seconds, 1 / 50)

    def checkout(self) -> Row:
        repository = self.scratch / "large"
        generator = random.Random(1)
        for index in range(5000):
            file = repository / f"package{index // 50}" / f"module{index}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("".join(f"name{line} = {generator.getrandbits(32)}\n" for line in range(200)))
        commit = "git init -q -b main && git add . && git -c user.name=b -c user.email=b@example.com commit -qm start"
        subprocess.run(["sh", "-c", commit + " && git gc -q"], cwd=repository, env=self.env, check=True)
        steps = [{"uses": "actions/checkout@v4"}, {"run": "test -s package99/module4999.py"}]
        job = {"runs-on": "ubuntu-latest", "strategy": {"matrix": {"n": list(range(16))}}, "steps": steps}
        ciorch = self.running("w.yml", {"only": job}, "sandbox")
        ciorch.argv[2] = str(self.project / "w.yml")
        ciorch.folder = repository
        clones = self.command("bash", "-c", "seq 16 | xargs -P 4 -I N git clone -q --shared ../large ../clones/N")
        clones.prepare = lambda: shutil.rmtree(self.scratch / "clones", ignore_errors=True)
        seconds = medians({"floor": clones, "ciorch": ciorch}, 5)
        return Row("16 cells check out 5,000 files (floor: 16 `git clone --shared`)", seconds, 1 / 3)

    def planning(self) -> Row:
        def plan(cells: int) -> Command:
            self.running(f"plan{cells}.yml", results.matched_jobs(cells))
            return self.command(self.ciorch, "plan", "--json", f"plan{cells}.yml")

        large = plan(100_000)
        seconds = medians({"floor": plan(10_000), "ciorch": large}, 5)
        return Row("plan 100,000 cells with matched needs (floor: 10,000)", seconds, 20, peak_megabytes(large), 500)

    def reports(self) -> Iterator[Row]:
        storing = self.running("reports.yml", results.testing_jobs(self.scratch))
        storing.good_codes = (1,)
        read = "import sys, xml.etree.ElementTree as x\nfor _ in range(int(sys.argv[2])): x.parse(sys.argv[1])"
        floor = self.command(sys.executable, "-c", read, str(self.scratch / "good.xml"), str(results.CELLS))
        showing = self.command(self.ciorch, "show", "last", "--all")
        seconds = medians({"floor": floor, "store": storing, "show": showing}, 3)
        for verb, command in (("store", storing), ("show", showing)):
            name = f"{verb} 100 cells of 10,000 tests (floor: Python parses the files)"
            yield Row(name, {**seconds, "ciorch": seconds[verb]}, None, peak_megabytes(command), 300)

    def slurm(self) -> Row:
        with tempfile.TemporaryDirectory(prefix="ciorch-bench-") as folder:
            seconds = slurm.compare(Path(folder), self.env, self.ciorch)
        added = seconds["ciorch"] - seconds["floor"]
        name = f"Slurm: from submit to start, ciorch adding {added:.2f} s (floor: sbatch)"
        return Row(name, seconds, 1 + 1 / seconds["floor"])

    def kubernetes(self) -> Iterator[Row]:
        with tempfile.TemporaryDirectory(prefix="ciorch-bench-") as folder:
            seconds = pods.compare(Path(folder), self.env, self.ciorch)
        floor = seconds["floor"]
        for key, what in (("ciorch", "from submit to start"), ("container", "the same with `container`")):
            name = f"Kubernetes: {what}, ciorch adding {seconds[key] - floor:.2f} s (floor: kubectl)"
            yield Row(name, {"floor": floor, "ciorch": seconds[key]}, 1 + 1 / floor)

    def server(self) -> Iterator[Row]:
        with tempfile.TemporaryDirectory(prefix="ciorch-bench-", dir="/dev/shm") as folder:
            first_step, many_jobs = fleet.compare(Path(folder), self.env, self.ciorch)
        yield Row("server: from a trigger to the first step (floor: Buildbot)", first_step, 1 / 2)
        yield Row("server: 100 trivial jobs, 4 at once (floor: Buildbot)", many_jobs, 1 / 30)

    def web(self) -> Iterator[Row]:
        with tempfile.TemporaryDirectory(prefix="ciorch-bench-") as folder:
            logs, runs = pages.compare(Path(folder), self.env, self.ciorch)
        yield Row("web: a log of 1,000,000 lines opens at its end (floor: 1,000 lines)", logs, 2)
        yield Row("web: a run of 10,000 cells opens (floor: 100 cells)", runs, 3)

    def rows(self, only: str, sample: Path) -> Iterator[Row]:
        yield from (self.workflow(case) for case in workflow_cases() if only in case.name)
        if only in "lint":
            yield self.lint(sample)
        if only in "cache":
            yield from self.cache()
        shortcuts = (self.reuse, self.history, self.shards)
        rows = (self.sandbox, self.conda, self.checkout, *shortcuts, self.planning, self.slurm)
        yield from (row() for row in rows if only in row.__name__)
        if only in "base":
            yield from self.base()
        if only in "reports":
            yield from self.reports()
        if only in "kubernetes":
            yield from self.kubernetes()
        if only in "server":
            yield from self.server()
        if only in "web":
            yield from self.web()
        for group in (scale, growth, storage):
            for case in group.CASES:
                if only in f"{group.__name__} {case.__name__}":
                    yield from case(self.env, self.ciorch)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ciorch", type=Path, default=PROJECT / "build" / "ciorch")
    parser.add_argument("--sample", type=Path, default=PROJECT / "workflows" / "matrix.yml", help="the file to lint")
    parser.add_argument("--only", default="", help="only the cases whose name holds this")
    parser.add_argument("--no-act", action="store_true", help="time act only where it sets the target")
    options = parser.parse_args()
    print("| Case | Floor | act, in floors | ciorch, in floors | Target | ciorch's memory |\n|---|---|---|---|---|---|")
    all_met = True
    with tempfile.TemporaryDirectory(prefix="ciorch-bench-") as scratch:
        bench = Bench(options.ciorch, Path(scratch).resolve(), not options.no_act)
        for row in bench.rows(options.only, options.sample):
            print(row, flush=True)
            all_met = all_met and row.is_met()
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
