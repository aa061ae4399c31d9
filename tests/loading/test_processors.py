"""Pools are sized from a container's CPU quota. The kernel's files are stood in for."""

import os

import pytest

from gateway._tf import processors
from support.models import model
from support.processes import python

SECOND = "0::/pod/app\n", "/ {} rw,relatime shared:4 - cgroup2 cgroup2 rw"
FIRST = "3:cpuset:/\n2:cpu,cpuacct:/docker/1f\n", "/docker/1f {} ro - cgroup cgroup rw,cpu,cpuacct"


def pose(folder, layout, files):
    group, mount = layout
    (folder / "cgroup").write_text(group)
    lines = ["20 1 8:1 / / rw - ext4 /dev/sda1 rw", f"30 20 0:26 {mount.format(folder / 'fs')}"]
    (folder / "mountinfo").write_text("\n".join(lines))
    for name, text in files.items():
        (folder / "fs" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "fs" / name).write_text(text + "\n")


@pytest.mark.parametrize(
    ("layout", "files", "want"),
    [
        (SECOND, {"pod/app/cpu.max": "250000 100000"}, 3),
        (SECOND, {"pod/app/cpu.max": "max 100000", "pod/cpu.max": "10000 100000"}, 1),
        (SECOND, {"cpu.max": "400000 50000"}, 8),
        (SECOND, {"pod/app/cpu.max": "9900000 100000"}, 64),
        (SECOND, {}, 64),
        (FIRST, {"cpu.cfs_quota_us": "200000", "cpu.cfs_period_us": "100000"}, 2),
        (FIRST, {"cpu.cfs_quota_us": "-1", "cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_the_least_quota_of_a_group_and_those_above_it_counts(
    tmp_path, monkeypatch, layout, files, want
):
    pose(tmp_path, layout, files)
    monkeypatch.setattr(processors, "_OWN", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    assert processors.count() == want


def test_odd_characters_in_a_mount_neither_hide_the_quota_nor_fail(tmp_path, monkeypatch):
    (place := tmp_path / "a b\rc").mkdir()
    pose(place, SECOND, {"pod/app/cpu.max": "300000 100000"})
    mount = str(place / "fs").replace(" ", r"\040")
    lines = [
        "21 1 0:5 / /mnt/a\rb\x1cc rw - tmpfs  rw",
        r"22 1 0:6 / /mnt/c rw - 9p C:\134Program\040Files rw,aname=drvfs;path=C:\Program Files",
        f"30 20 0:26 {SECOND[1].format(mount)}",
    ]
    (place / "mountinfo").write_bytes("\n".join(lines).encode() + b"\n")
    monkeypatch.setattr(processors, "_OWN", place)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    assert processors.count() == 3


def test_tensorflows_pools_and_openvinos_follow_the_quota(tmp_path):
    code = """
        import os, pathlib, sys, gateway
        from gateway._backends.openvino import library
        from gateway._tf import processors

        processors._OWN = pathlib.Path(sys.argv[2])
        os.sched_getaffinity = lambda _: range(64)
        load = gateway.load  # which imports numpy, with its own threads
        before = len(os.listdir("/proc/self/task"))
        model = load(sys.argv[1])
        print(len(os.listdir("/proc/self/task")) - before)
        print(library.properties(0)["INFERENCE_NUM_THREADS"])
    """
    pose(tmp_path, SECOND, {"pod/cpu.max": "500000 100000"})
    started, openvinos = map(
        int, python(code, model("basic/half_plus_two"), tmp_path).stdout.split()
    )
    assert openvinos == 5
    assert 2 * 5 <= started <= 2 * 5 + 2  # two pools, and TensorFlow's odd threads
