"""The workflows for planning matched needs, and for storing and showing many test results."""

from pathlib import Path

from cases import Job

TESTS = 10_000
CELLS = 100


def matched_jobs(cells: int) -> dict[str, object]:
    """A fifth of the cells are builds, each with four tests."""
    axes = {"version": list(range(cells // 500)), "compiler": list(range(100))}
    job: Job = {"runs-on": "ubuntu-latest", "steps": [{"run": "true"}]}
    needs = [{"job": "build", "match": list(axes)}]
    return {
        "build": {**job, "strategy": {"matrix": axes}},
        "test": {**job, "needs": needs, "strategy": {"matrix": {**axes, "variant": list(range(4))}}},
    }


def testing_jobs(folder: Path) -> dict[str, object]:
    """In a tenth of the cells, one test in a hundred fails with a traceback."""
    failure = '<failure message="assert 1 == 2">' + "a line of the traceback\n" * 40 + "</failure>"
    for name, failing in (("good", range(0)), ("bad", range(0, TESTS, 100))):
        cases = "".join(
            f'<testcase classname="tests.test_module_{test // 50}" name="test_case[{test}]" time="0.01">'
            f"{failure if test in failing else ''}</testcase>\n"
            for test in range(TESTS)
        )
        (folder / f"{name}.xml").write_text(f"<testsuite>\n{cases}</testsuite>\n")
    job: Job = {
        "runs-on": "ubuntu-latest",
        "strategy": {"fail-fast": False, "matrix": {"a": list(range(10)), "b": list(range(CELLS // 10))}},
        "reports": {"junit": f"{folder}/${{{{ matrix.a == 3 && 'bad' || 'good' }}}}.xml"},
        "steps": [{"run": "true"}],
    }
    return {"test": job}
