"""Each workflow of the benchmark, with the shell script that is its floor."""

from dataclasses import dataclass
from typing import Any

Job = dict[str, Any]


@dataclass
class Case:
    name: str
    jobs: dict[str, Job]
    # By file name; the floor starts each with `bash -e`, as a step is started.
    scripts: dict[str, str]
    floor: str
    # The most that ciorch may take, in floors; None for no more than act.
    target: float | None
    rounds: int = 9
    megabytes: float | None = None
    times_act: bool = True
    has_secret: bool = False


def _job(*scripts: str, **keys: Any) -> Job:
    steps = [{"id": f"s{index}", "run": script} for index, script in enumerate(scripts)]
    return {"runs-on": "ubuntu-latest", "steps": steps, **keys}


def _single(name: str, script: str, target: float | None, **keys: Any) -> Case:
    job = _job(script, env={"TOKEN": "${{ secrets.TOKEN }}"})
    return Case(name, {"only": job}, {"step": script}, "exec bash -e step", target, has_secret=True, **keys)


def _after(previous: str, is_first: bool) -> dict[str, str]:
    return {} if is_first else {"needs": previous}


def workflow_cases() -> list[Case]:
    output = 'echo "value=1" >> "$GITHUB_OUTPUT"'
    line = "tests/unit/test_lerp.py::test_lerp_broadcast[float32-cpu] PASSED     [ 42%] ok."
    axis = list(range(16))
    chains = {
        f"c{chain}d{depth}": _job("sleep 1" if chain == depth else "true", **_after(f"c{chain}d{depth - 1}", not depth))
        for chain in range(3)
        for depth in range(3)
    }
    return [
        _single("one job, one step", "echo hello", None, rounds=31),
        Case(
            "200 steps writing outputs",
            {"only": _job(*[output] * 200)},
            {"step": output},
            "export GITHUB_OUTPUT=outputs; for _ in {1..200}; do bash -e step; done",
            1.3,
        ),
        Case(
            "256 cells, 4 at once",
            {"only": _job("echo hello", strategy={"max-parallel": 4, "matrix": {"a": axis, "b": axis}})},
            {"step": "echo hello"},
            "seq 256 | xargs -P 4 -n 1 bash -e step",
            1.5,
            rounds=31,
        ),
        Case(
            "a chain of 50 jobs",
            {f"j{index}": _job("echo hello", **_after(f"j{index - 1}", not index)) for index in range(50)},
            {"step": "echo hello"},
            "for _ in {1..50}; do bash -e step; done",
            1.5,
            rounds=151,
        ),
        _single("2 million log lines, a secret set", f"yes '{line}' | head -n 2000000", 3, rounds=5, megabytes=64),
        _single(
            "one line of 100 MB, a secret set",
            "head -c 100000000 /dev/zero | tr '\\0' x",
            3,
            rounds=5,
            megabytes=64,
            times_act=False,
        ),
        Case(
            "three chains, the slow job at different depths",
            chains,
            {"slow": "sleep 1", "fast": "true"},
            'for chain in "slow fast fast" "fast slow fast" "fast fast slow"; do '
            "(for step in $chain; do bash -e $step; done) & done; wait",
            1.05,
            rounds=3,
        ),
    ]
