"""Times commands side by side, and watches ciorch's memory."""

import contextlib
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Command:
    argv: list[str]
    folder: Path
    env: dict[str, str]
    # Runs before each round, outside the clock.
    prepare: Callable[[], None] = lambda: None
    good_codes: tuple[int, ...] = (0,)

    def start(self) -> "subprocess.Popen[bytes]":
        with (self.folder.parent / "output").open("wb") as output:
            return subprocess.Popen(
                self.argv, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    def check(self, code: int) -> None:
        if code not in self.good_codes:
            tail = (self.folder.parent / "output").read_bytes()[-2000:].decode(errors="replace")
            raise SystemExit(f"{self.argv[:3]} ended with {code}:\n{tail}")

    def reset(self) -> None:
        (self.folder.parent / "output").unlink(missing_ok=True)
        self.prepare()

    def seconds(self) -> float:
        self.reset()
        began = time.perf_counter()
        code = self.start().wait()
        taken = time.perf_counter() - began
        self.check(code)
        return taken


def medians(commands: dict[str, Command], rounds: int) -> dict[str, float]:
    """The commands take turns, after one round that is not counted, so that a busy moment hits them alike."""
    times = [{name: command.seconds() for name, command in commands.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(each[name] for each in times[1:]) for name in commands}


def _proportional_bytes(process: Path) -> int:
    lines = (process / "smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("Pss:"))


def peak_megabytes(command: Command) -> float:
    """The highest sum of proportional set sizes, over all processes that run the command's program."""
    command.reset()
    process = command.start()
    peak = 0
    while process.poll() is None:
        total = 0
        for each in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (each / "exe").readlink() == Path(command.argv[0]):
                    total += _proportional_bytes(each)
        peak = max(peak, total)
        time.sleep(0.005)
    command.check(process.returncode)
    return peak / 1e6
