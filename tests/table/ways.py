"""Runs the table, and prints a line of outcomes for each case, then the number of live handles.

    python -m table.ways python | hosted CLASSES | oracle

The third way, plain `java`, is the main method of the program that java_source.py writes.
"""

import importlib.util
import json
import sys
import tempfile
from dataclasses import replace

import gateway
from table import outcomes
from table.cases import AVAILABLE
from table.spec import ORACLE, Call, Close, python_value


def _values(inputs):
    return {name: python_value(value) for name, value in inputs.items()}


def _perform(model, step):
    if isinstance(step, Close):
        return model.close() or []
    if not isinstance(step, Call):
        results = model.run(step.fetches, _values(step.feeds), targets=step.targets)
        return zip(step.fetches, results, strict=True)
    if step.on_copy:
        with tempfile.TemporaryDirectory() as folder:
            model.save(folder)
            with gateway.load(folder) as copy:
                return _perform(copy, replace(step, on_copy=False))
    function = model.signatures[step.signature] if step.signature else model
    if step.timeout is not None:
        function = function.with_timeout(step.timeout)
    return function(**_values(step.inputs)).items()


def _in_python(model, step):
    return outcomes.attempt(lambda: _perform(model, step))


def _load(case):
    return gateway.load(case.path, case.tags or None, libraries=case.libraries)


def python():
    for case in AVAILABLE:
        try:
            with _load(case) as model:
                yield [_in_python(model, step) for step in case.steps]
        except gateway.GatewayError as error:
            yield [{"code": error.code.name, "message": str(error)}]


def hosted(*classpath):
    """Java, started by Python, calls the models that Python loaded. It loads those that fail."""
    import jpype

    gateway.jvm.start(classpath)
    table = jpype.JClass("Table")
    for index, case in enumerate(AVAILABLE):
        if case.fails:
            yield [json.loads(str(table.loadFailure(index)))]
            continue
        with _load(case) as model, gateway.jvm.export(model) as bundle:
            yield [
                _in_python(model, step)
                if getattr(step, "python_turn", False)
                else json.loads(str(table.step(index, number, bundle)))
                for number, step in enumerate(case.steps)
            ]


def oracle():
    from table.oracle import call, tf

    for package in ("tensorflow_text", "ydf_tf"):
        if importlib.util.find_spec(package):
            importlib.import_module(package)
    for case in AVAILABLE:
        if not any(step.want is ORACLE for step in case.steps):
            yield []
            continue
        loaded = tf.saved_model.load(str(case.path), case.tags or None)
        yield [
            call(loaded, step.signature, _values(step.inputs)) if step.want is ORACLE else None
            for step in case.steps
        ]


if __name__ == "__main__":
    for line in globals()[sys.argv[1]](*sys.argv[2:]):
        print(json.dumps(line))
    print(gateway.stats().handles)
