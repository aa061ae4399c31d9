"""A Python program that was written for a release still works."""

import enum
import inspect
from typing import Literal

import pytest

import gateway
from released import LAST, assert_kept, python_api, python_stubs
from support import processes
from support.paths import TESTS


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    """The stubs are written in a child process, which keeps `import tensorflow` out of this one."""
    folder = tmp_path_factory.mktemp("stubs")
    code = """
        import pathlib, sys
        from released import python_stubs
        python_stubs.write(pathlib.Path(sys.argv[1]))
    """
    processes.python(code, folder, env={"PYTHONPATH": TESTS})
    return folder


def test_the_python_api_of_the_last_release_is_kept(current):
    stubs = sorted(LAST.glob("python/*.pyi"))
    assert stubs
    found = []
    for old in stubs:
        new = current / old.name
        found += python_api.breaks(old.stem, old.read_text(), new.read_text())
    assert_kept(found)


@pytest.fixture
def breaks():
    """Returns a function that compares `gateway` with what it was before the test changed it."""
    old = python_stubs.describe("gateway")
    return lambda: python_api.breaks("gateway", old, python_stubs.describe("gateway"))


def test_a_name_that_leaves_the_package_is_found(breaks, monkeypatch):
    monkeypatch.setattr(gateway, "__all__", [name for name in gateway.__all__ if name != "watch"])
    assert breaks() == ["gateway.watch: Public object was removed"]


@pytest.mark.parametrize(
    ("method", "line"),
    [
        (lambda self: None, "(seconds): Parameter was removed"),
        (lambda self, *, seconds: None, "(seconds): Parameter kind was changed"),
        (lambda self, seconds, unit: None, "(unit): Parameter was added as required"),
        (property(lambda self: None), ": Public object points to a different kind of object"),
    ],
)
def test_a_changed_method_is_found(method, line, breaks, monkeypatch):
    monkeypatch.setattr(gateway.Signature, "with_timeout", method)
    assert breaks() == [f"gateway.Signature.with_timeout{line}"]


def with_keywords(function, monkeypatch, **changes):
    own = inspect.signature(function)
    kept = (p for p in own.parameters.values() if changes.get(p.name, {}) is not None)
    changed = [p.replace(**changes.get(p.name, {})) for p in kept]
    monkeypatch.setattr(function, "__signature__", own.replace(parameters=changed))


def test_a_changed_default_is_found(breaks, monkeypatch):
    with_keywords(gateway.watch, monkeypatch, interval={"default": 2.0})
    assert breaks() == ["gateway.watch(interval): Parameter default was changed from 1.0 to 2.0"]


def test_a_removed_option_and_a_removed_choice_are_found(breaks, monkeypatch):
    choices = {"annotation": Literal["auto", "caller"]}
    with_keywords(gateway.load, monkeypatch, warm_up=None, run_on=choices)
    assert "gateway.load(warm_up): Parameter was removed" in breaks()
    assert "gateway.load(run_on): Choice 'pool' was removed" in breaks()


def test_reordered_fields_are_found(breaks, monkeypatch):
    fields = dict(reversed(gateway.Sparse.__dataclass_fields__.items()))
    monkeypatch.setattr(gateway.Sparse, "__dataclass_fields__", fields)
    (line,) = breaks()
    assert line.startswith("gateway.Sparse.__dataclass_fields__: Value was changed")


def test_a_changed_enum_is_found(breaks, monkeypatch):
    class StatusCode(enum.Enum):
        CANCELLED = 99

    monkeypatch.setattr(gateway, "StatusCode", StatusCode)
    assert "gateway.StatusCode.CANCELLED: Value was changed from 1 to 99" in breaks()
    assert "gateway.StatusCode.UNKNOWN: Public object was removed" in breaks()
    assert "gateway.StatusCode: It is no longer a subclass of int" in breaks()


def test_a_removed_attribute_of_instances_is_found(breaks, monkeypatch):
    class GatewayError(Exception):
        pass

    monkeypatch.setattr(gateway, "GatewayError", GatewayError)
    assert "gateway.GatewayError.code: Public object was removed" in breaks()


def test_additions_and_changes_to_internal_constructors_are_allowed(breaks, monkeypatch):
    monkeypatch.setattr(gateway.Signature, "with_timeout", lambda self, seconds, unit="s": None)
    monkeypatch.setattr(gateway.Model, "reload", lambda self: None, raising=False)
    monkeypatch.setattr(gateway.Model, "__init__", lambda self, something_else: None)
    assert breaks() == []
