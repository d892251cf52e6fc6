"""The cores and the memory that a container leaves us, read from control groups that the tests lay out."""

import os

import psutil
import pytest

from tests.project import check, write_subject
from unsupcheck import _machine as machine
from unsupcheck._cli import parser

MIB = 2**20


@pytest.fixture
def contained(project, monkeypatch):
    """On a machine of 64 cores, of which this process may run on 8."""
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(8)), raising=False)
    monkeypatch.setattr(machine, "_MEMBERSHIP", project / "membership")
    monkeypatch.setattr(machine, "_GROUPS", project / "groups")

    def lay_out(membership, files):
        if membership:
            (project / "membership").write_text(membership)
        for name, text in files.items():
            file = project / "groups" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"{text}\n")

    return lay_out


def version_1(quota):
    return {"cpu,cpuacct/cpu.cfs_quota_us": quota, "cpu,cpuacct/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("membership", "files", "jobs"),
    [
        (None, {}, 8),
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "3200000 100000"}, 8),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/pod/job", {"pod/cpu.max": "10000 100000", "pod/job/cpu.max": "max 100000"}, 1),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/1f", version_1(200_000), 2),
        ("2:cpu,cpuacct:/", version_1(-1), 8),
    ],
)
def test_auto_takes_the_cores_that_we_may_use(contained, membership, files, jobs):
    contained(membership, files)
    assert parser().parse_args(["check", "-j", "auto"]).jobs == jobs


@pytest.mark.parametrize(
    ("membership", "files", "limit"),
    [
        (None, {}, None),
        ("0::/", {"memory.max": "max"}, None),
        ("0::/pod/job", {"pod/memory.max": 100 * MIB, "pod/job/memory.max": 200 * MIB}, 100 * MIB),
        ("0::/job", {"other/memory.max": MIB}, None),
        ("4:memory:/docker/1f\n0::/", {"memory/memory.limit_in_bytes": 100 * MIB}, 100 * MIB),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, None),
    ],
)
def test_the_tightest_limit_on_memory_counts(contained, membership, files, limit):
    contained(membership, files)
    assert machine.usable_memory() == (limit or psutil.virtual_memory().total)


def test_a_subject_is_stopped_before_it_fills_the_container(contained):
    contained("0::/", {"memory.max": 256 * MIB})
    write_subject("hoard = np.ones(2**24); time.sleep(600)")  # 128 MiB
    result = check()
    assert result.code == 1 and "more than 50% of the 0.25 GiB" in result.out
