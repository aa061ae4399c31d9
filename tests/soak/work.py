"""WORK MODEL COUNT SAMPLES: the Python side of the soak. tests/java/Soak.java is the twin."""

import os
import sys
import time
from pathlib import Path

import gateway

work, path, count, samples = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
held = gateway.load(path) if work == "calls" else None
start = time.monotonic()


def cycles(_):
    with gateway.load(path) as model:
        assert model(word=["two"])["id"][0] == 2


def failures(_):
    try:
        gateway.load(path)
    except gateway.GatewayError:
        return
    raise AssertionError("it loaded")


def calls(number):
    text = f"too long to fit in a string's own cell: {number}"
    assert held.signatures["length"](x=[text, "a"])["copy_bytes"][0] == text.encode()


def report(done):
    pages = Path("/proc/self/statm").read_text().split()[1:3]
    resident, shared = (int(each) * os.sysconf("SC_PAGE_SIZE") for each in pages)
    print(done, time.monotonic() - start, resident, resident - shared, gateway.stats().handles)


for number in range(1, count + 1):
    globals()[work](number)
    if number % (count // samples) == 0:
        report(number)
if held:
    held.close()
report(count)
