"""Pushes, while processes are killed and links are cut at random."""

import contextlib
import random
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from audit import JOBS, Audit
from cluster import UNREACHABLE, Cluster, Node, await_that, require
from pushes import Forge

MOST_OPEN_RUNS = 4


class Storm:
    # What a job may fail by.
    excuse = "agents were lost with the job before"

    def __init__(self, cluster: Cluster, seed: int) -> None:
        self.cluster = cluster
        self.random = random.Random(seed)
        self.tally: Counter[str] = Counter()
        # What it has measured.
        self.figures: Counter[str] = Counter()
        self.is_over = threading.Event()
        self.repairs: dict[Node, tuple[float, Callable[[], None]]] = {}

    def rage(self) -> None:
        while not self.is_over.wait(self.random.uniform(0.3, 2.5)):
            for node, (due, repair) in list(self.repairs.items()):
                if due <= time.monotonic():
                    del self.repairs[node]
                    repair()
            node = self.choose()
            if node not in self.repairs:
                self.strike(node)
        for _, repair in self.repairs.values():
            repair()

    def choose(self) -> Node:
        return self.random.choice(self.cluster.nodes)

    def note(self, node: Node, role: str, kind: str) -> None:
        self.tally[f"{role} {kind}"] += 1
        with node.log.open("a") as log:
            print(f"--- {time.strftime('%T')} {kind}", file=log)

    def strike(self, node: Node) -> None:
        require(node.is_running(), f"{node.name} has ended by itself")
        kind = self.random.choice(["kills", "kills", "kills with all children", "partitions", "partitions"])
        self.note(node, "daemon" if node is self.cluster.daemon else "agent", kind)
        if kind == "partitions":
            node.unplug()
            # Some are too short to be noticed, and some outlast the daemon's patience.
            self.repairs[node] = (time.monotonic() + self.random.choice([0, 1, 4, 9]), node.plug_in)
            return
        node.end(signal.SIGKILL) if kind == "kills" else node.kill_all()
        self.repairs[node] = (time.monotonic(), node.start)


def weather_storm(storm: Storm, forge: Forge, jobs: int, faults: int) -> Counter[str]:
    audit = Audit(storm.cluster)
    count = -(-jobs // JOBS)
    with ThreadPoolExecutor() as threads:
        raging = threads.submit(storm.rage)

        def may_push() -> bool:
            if raging.done():
                raging.result()
            audit.look()
            is_fault_due = storm.tally.total() < faults * (len(forge.pushes) + 1) / count
            return len(forge.pushes) - len(audit.ended) < MOST_OPEN_RUNS and not is_fault_due

        try:
            for number in range(count):
                await_that(may_push, "a run to end", 600)
                await_that(forge.push("ciorch-test/busybox" if number % 3 == 0 else "").deliver, "a webhook's answer")
                with contextlib.suppress(*UNREACHABLE):
                    forge.pushes[number // 2].deliver()
                if number % 10 == 9:
                    print(f"{number + 1} webhooks, {storm.tally.total()} faults", flush=True)
        finally:
            storm.is_over.set()
        raging.result()
    await_that(lambda: audit.has_ended(forge.pushes), "the last runs", 600)
    tallies: list[Counter[str]] = []

    def check() -> bool:
        tallies.append(audit.check(forge.pushes, storm.excuse))
        return True

    await_that(check, "all runs to be readable")
    return tallies[0] + storm.tally + storm.figures
