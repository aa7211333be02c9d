"""Holds what the daemon shows in the end against what it has shown before, and against what the jobs have done."""

import re
from collections import Counter
from typing import Any

from cluster import Cluster, require
from pushes import Push

# As in workflow.yml.
JOBS = 10
LINES = 1500
FAILING_CELL = 4


class Audit:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.ended: set[int] = set()
        # By run and serial.
        self.logs: dict[tuple[int, int], bytes] = {}
        self.results: dict[tuple[int, int], tuple[str, int]] = {}

    def runs(self) -> list[Any]:
        return list(self.cluster.get("/runs?limit=1000")["runs"])

    def look(self) -> None:
        """Notes the results and logs that the daemon shows now."""
        for run in self.runs():
            if run["id"] in self.ended:
                continue
            for job in self.cluster.get(f"/runs/{run['id']}")["jobs"]:
                key = (run["id"], job["serial"])
                if key in self.results or job["status"] == "queued":
                    continue
                known = self.logs.get(key, b"")
                self.logs[key] = known + self.cluster.read(f"/runs/{key[0]}/jobs/{key[1]}/log?offset={len(known)}")
                if job["conclusion"]:
                    self.results[key] = (job["conclusion"], job["attempt"])
            if run["status"] == "completed":
                self.ended.add(run["id"])

    def has_ended(self, pushes: list[Push]) -> bool:
        self.look()
        return len(self.ended) >= len(pushes)

    def check(self, pushes: list[Push], excuse: str) -> Counter[str]:
        """A job may fail when its reason or its log matches `excuse`."""
        runs = self.runs()
        started = Counter((run["sha"], run["delivery"]) for run in runs)
        require(started == Counter((push.commit, push.delivery) for push in pushes), "a webhook is lost or doubled")
        tally = Counter(webhooks=len(pushes))
        for run in runs:
            self.check_run(self.cluster.get(f"/runs/{run['id']}"), excuse, tally)
        return tally

    def check_run(self, run: Any, excuse: str, tally: Counter[str]) -> None:
        require(run["conclusion"] == "failure" and len(run["jobs"]) == JOBS, f"run {run['id']} is amiss: {run}")
        artifacts = Counter(each["cell"] for each in self.cluster.get(f"/runs/{run['id']}/artifacts")["artifacts"])
        expected = []
        for job in run["jobs"]:
            name = f"{job['cell']} of run {run['id']}"
            log = self.read_log(run, job, name)
            number = job["matrix"].get("n")
            is_planted = number == FAILING_CELL and "exit code 1" in log and len(job["steps"]) == 3
            is_whole = job["conclusion"] == "success" or (is_planted and job["steps"][1]["conclusion"] == "success")
            require(number != FAILING_CELL or job["conclusion"] == "failure", f"{name} is falsely {job['conclusion']}")
            is_excused = job["conclusion"] == "failure" and re.search(excuse, f"{job['reason']}\n{log}")
            require(is_whole or is_excused, f"{name} has ended as {job['conclusion']}: {job['reason']}\n{log[-500:]}")
            tally.update({"jobs": 1, "lost attempts": job["attempt"] - 1, "excused failures": int(not is_whole)})
            tally["jobs in containers"] += (job["platform"] or "").startswith("container")
            if number:
                marks = self.check_lines(run, job, name, log, is_whole)
                tally.update({"lines": log.count("\nline "), "artifacts": artifacts[job["cell"]]})
                require(artifacts[job["cell"]] in ([1] if is_whole else [0, 1]), f"an artifact of {name} is amiss")
                if is_whole:
                    expected.append(f"artifact {number} {marks[-1]}")
            elif is_whole:
                require(set(expected) <= set(log.splitlines()), f"{name} has not got {expected}:\n{log}")

    def read_log(self, run: Any, job: Any, name: str) -> str:
        key = (run["id"], job["serial"])
        log = self.cluster.read(f"/runs/{key[0]}/jobs/{key[1]}/log")
        require(log.startswith(self.logs[key]), f"the log of {name} has changed since it was shown")
        require(self.results[key] == (job["conclusion"], job["attempt"]), f"the result of {name} has changed")
        return log.decode()

    def check_lines(self, run: Any, job: Any, name: str, log: str, is_whole: bool) -> list[str]:
        """Returns the marks of its attempts."""
        marks: list[str] = []
        last = 0
        parts = re.split(r"\n##\[warning\].*; attempt \d+ starts here\n", log)
        for part in parts:
            last = 0
            # An attempt that is lost may break off within a line.
            for mark, number in re.findall(r"^line (\S+) (\d+)\n", part, re.MULTILINE):
                if last == 0:
                    marks.append(mark)
                last += 1
                require((mark, int(number)) == (marks[-1], last), f"{name} has line {number} in place of {last}")
        require(len(marks) == len(set(marks)), f"the log of {name} has an attempt twice")
        journal = self.cluster.shared / f"{run['sha']}-{job['matrix']['n']}"
        starts = journal.read_text().split() if journal.exists() else []
        require(max(len(starts), len(parts)) <= job["attempt"], f"{name} has run more often than it says")
        if is_whole:
            require(last == LINES, f"the log of {name} ends at line {last}")
            require(job["outputs"]["mark"] == marks[-1], f"{name} has the output of another attempt")
        return marks
