"""STEPS SEED POLICY CLASSPATH PORT MODEL...: random steps on one folder, under calls.

The folder is in the S3 server at that port, unless the port is zero.
Python watches it and shares that watch with Java, and Java watches it too. After each step all
three statuses must come to agree with the plain model.
"""

import collections
import logging
import os
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jpype

import gateway
from gateway._watch import stamps
from rollouts.plain import Policy
from rollouts.steps import NUMBERS, Steps
from rollouts.store_steps import StoreSteps
from support.waiting import outcomes

INTERVAL = 0.01
stamps.LONG_QUIET = 5 * INTERVAL
WEIGHTS = {"publish": 5, "half_copy": 2, "finish_copy": 2, "corrupt": 2, "chmod": 3, "remove": 6}
WEIGHTS |= {"relink": 3, "pin": 2, "unpin": 3}


def seen(model):
    """Returns what `Policy.status` does, and when the folder was last read."""
    status = model.status()
    if isinstance(model, gateway.Model):
        numbers = status.version, status.pinned, status.loading
        return (*numbers, list(status.rejected), bool(status.problem)), status.last_read.timestamp()
    optional = status.version(), status.pinned(), status.loading()
    numbers = [each.getAsLong() if each.isPresent() else None for each in optional]
    read = status.lastRead().get().toEpochMilli() / 1000
    return (*numbers, list(status.rejected().keySet()), status.problem().isPresent()), read


def factor(model):
    if isinstance(model, gateway.Model):
        return model(x=[1])["y"][0]
    return model.call({"x": jpype.JArray(jpype.JFloat)([1])}).get("y").toFloatArray()[0]


def await_agreement(model, policy, history):
    """Three looks come first, so that a step which should change nothing has had time to."""
    read, end = time.time(), time.monotonic() + 60
    looks = 0
    while True:
        status, last_read = seen(model)
        if last_read > read:
            read, looks = last_read, looks + 1
        if looks >= 3 and status == policy.status() and factor(model) == policy.factor:
            return
        assert time.monotonic() < end, f"{history[-9:]}\n{policy}\n{model.status()}"
        time.sleep(0.003)


def call_from_python(model, done):
    calls = 0
    while not done.wait(0.002):
        for result in model(x=[1]), *outcomes([model.call_async(x=[1])]):
            assert result["y"][0] // 10_000 == result.version, result
            calls += 1
    return calls


def pin(model, number):
    try:
        model.pin(number)
    except (gateway.GatewayError, jpype.JClass("savedmodel.gateway.GatewayException")):
        return False
    return True


def take_steps(count, chance, steps, policy, models):
    history = []
    while len(history) < count:
        (kind,) = chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
        steered = chance.choice(models[:2]), models[2]
        if kind == "pin":
            number = chance.choice([*policy.folders, *policy.folders, chance.choice(NUMBERS)])
            assert [pin(model, number) for model in steered] == [policy.pin(number)] * 2, history
        elif kind == "unpin":
            number, policy.pinned = policy.pinned, None
            for model in steered:
                model.unpin()
        else:
            policy.changed(number := getattr(steps, kind)())
        policy.settle()
        history += [(kind, number)] * (number is not None)
        for model in models:
            await_agreement(model, policy, history)
    return collections.Counter(kind for kind, _ in history)


def main(count, seed, unloads_first, classes, port, sources, root):
    chance, policy, done = random.Random(seed), Policy(), threading.Event()
    steps = (
        StoreSteps(port, sources, policy, chance) if port else Steps(root, sources, policy, chance)
    )
    steps.publish()
    policy.settle()
    gateway.jvm.start(classes.split(":"), options=["-XX:-UsePerfData"])
    logging.disable()
    (
        log := jpype.JClass("java.util.logging.Logger").getLogger("savedmodel.gateway")
    ).setUseParentHandlers(False)
    loader = jpype.JClass("savedmodel.gateway.SavedModelBundle").loader(str(steps.watched))
    loader.withPollInterval(jpype.JClass("java.time.Duration").ofMillis(round(INTERVAL * 1000)))
    with (
        gateway.watch(steps.watched, interval=INTERVAL, unload_first=unloads_first) as in_python,
        gateway.jvm.export(in_python) as shared,
        (loader.unloadFirst() if unloads_first else loader).watch() as in_java,
        ThreadPoolExecutor(1) as pool,
    ):
        from_java = jpype.JClass("Callers")(shared, in_java)
        from_python = pool.submit(call_from_python, in_python, done)
        try:
            kinds = take_steps(count, chance, steps, policy, [in_python, shared, in_java])
        finally:
            done.set()
        calls = {"Python": from_python.result(), "Java": int(from_java.finish())}
        status = in_python.status()
        errors = in_python.signatures["serving_default"].metrics().errors
        assert errors + in_java.function("serving_default").metrics().errors() == 0
    assert min(*calls.values(), status.swaps, status.rejections) > 0
    assert gateway.stats().models == 0, log
    print(f"{count} steps: {dict(kinds)}")
    print(
        f"{status.swaps} swaps, {status.rejections} rejections, and calls with no failure: {calls}"
    )


assert os.geteuid() != 0, "root ignores chmod"
count, seed, policy, classes, port, *models = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder:
    main(
        int(count),
        int(seed),
        policy == "unload_first",
        classes,
        int(port),
        list(map(Path, models)),
        Path(folder),
    )
