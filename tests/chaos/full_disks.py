"""Fills the disks of the daemon, and then of the agents, in the middle of runs."""

import re
import signal
import time
from collections import Counter

from audit import Audit
from cluster import Cluster, Node, await_that, request, require
from pushes import Forge

CAUSE = "No space left on device|disk is full"
# What is left decides which write is the first to fail.
ROOMS = (0, 8 << 10, 40 << 10, 200 << 10)


class FullDisks:
    def __init__(self, cluster: Cluster, forge: Forge) -> None:
        self.cluster = cluster
        self.forge = forge
        self.audit = Audit(cluster)

    def fill_within_run(self, nodes: list[Node], room: int) -> None:
        hold = self.cluster.shared / "hold"
        hold.touch()
        push = self.forge.push()
        await_that(push.deliver, "a webhook's answer")
        await_that(lambda: len(list(self.cluster.shared.glob(f"{push.commit}-*"))) == 9, "the jobs to start")
        self.audit.look()
        for node in nodes:
            node.fill_disk(room)
        hold.unlink()

    def recover(self, nodes: list[Node]) -> None:
        for node in nodes:
            node.free_disk()
            if not node.is_running():
                node.start()
        await_that(self.forge.pushes[-1].deliver, "a webhook's answer")
        await_that(lambda: self.audit.has_ended(self.forge.pushes), "the runs to end")

    def on_daemon(self, room: int, restarts: bool) -> None:
        daemon = self.cluster.daemon
        told = daemon.log.stat().st_size
        self.fill_within_run([daemon], room)
        push = self.forge.push()
        require(push.deliver() or re.search(CAUSE, push.refusal), f"a refusal does not say why: {push.refusal}")
        await_that(lambda: request("GET", "/healthz", {})[0] == 503, "/healthz to tell of the disk")
        require(re.search(CAUSE, daemon.log.read_bytes()[told:].decode()), "the daemon does not tell of its disk")
        time.sleep(2)
        if restarts:
            daemon.end(signal.SIGKILL)
            daemon.start()
            time.sleep(7)  # longer than it waits for an agent
        self.recover([daemon])

    def on_agents(self, room: int) -> None:
        self.fill_within_run(self.cluster.agents, room)
        await_that(
            lambda: [agent["problem"] for agent in self.cluster.get("/agents")["agents"]] == ["has a full disk"] * 3,
            "the agents to tell of their disks",
        )
        await_that(self.forge.push().deliver, "a webhook's answer")
        time.sleep(3)
        started = list(self.cluster.shared.glob(f"{self.forge.pushes[-1].commit}-*"))
        require(not started, "an agent with a full disk takes a job")
        self.recover(self.cluster.agents)


def fill_disks(cluster: Cluster, forge: Forge) -> Counter[str]:
    disks = FullDisks(cluster, forge)
    for room in ROOMS:
        for restarts in (False, True):
            disks.on_daemon(room, restarts)
        disks.on_agents(room)
    before = disks.audit.check(forge.pushes, CAUSE)
    require(before["lost attempts"] == 0, "a full disk has cost an attempt")
    await_that(forge.push().deliver, "a webhook's answer")
    await_that(lambda: disks.audit.has_ended(forge.pushes), "the last run")
    after = disks.audit.check(forge.pushes, CAUSE)
    require(after["excused failures"] == before["excused failures"], "a job fails though there is room again")
    return after
