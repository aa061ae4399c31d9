"""Defines `load` and `watch`, which make a model."""

import contextlib
import inspect
import os
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any, ParamSpec, Protocol, TypeAlias

import numpy as np

from gateway import _native
from gateway._api.model import Model
from gateway._errors import GatewayError, check_failed
from gateway._graph.saved_model import NO_TAGS
from gateway._load import loader
from gateway._load.options import LoadOptions, Options, WatchOptions, listed
from gateway._load.plan import Origin, Plan
from gateway._watch.observer import Observer
from gateway._watch.watcher import Watcher

_Path: TypeAlias = str | os.PathLike[str]
_Tags: TypeAlias = str | Iterable[str] | None
_Declared = ParamSpec("_Declared")


class _Load(Protocol[_Declared]):
    def __call__(
        self, path: _Path, tags: _Tags = None, *none: _Declared.args, **options: _Declared.kwargs
    ) -> Model: ...


class _Watch(Protocol[_Declared]):
    def __call__(
        self, folder: _Path, tags: _Tags = None, *none: _Declared.args, **options: _Declared.kwargs
    ) -> Model: ...


def _with_keywords(function: Any, declared: Any) -> Any:
    """Shows the declared options in the function's signature and help."""
    own = inspect.signature(function)
    *positional, _ = own.parameters.values()
    keywords = inspect.signature(declared).parameters.values()
    function.__signature__ = own.replace(parameters=[*positional, *keywords])
    described = (function, *declared.__mro__[:-1])
    function.__doc__ = "\n\n".join(inspect.getdoc(each) or "" for each in described)
    return function


def _loads(declared: Callable[_Declared, object]) -> Callable[[Any], _Load[_Declared]]:
    return lambda function: _with_keywords(function, declared)


def _watches(declared: Callable[_Declared, object]) -> Callable[[Any], _Watch[_Declared]]:
    return lambda function: _with_keywords(function, declared)


def _options(declared: type[LoadOptions], tags: _Tags, given: dict[str, Any]) -> Options:
    known = [each.name for each in fields(declared)]
    if unknown := given.keys() - known:
        raise TypeError(
            f"There is no option {min(unknown)!r}. The options are: {', '.join(known)}."
        )
    return Options(tags=() if tags is None else listed(tags) or NO_TAGS, **given)


class _Checker(Observer):
    """Runs the user's check, if there is one."""

    def __init__(self, check: Callable[[Model], object] | None) -> None:
        if check is not None and (not callable(check) or inspect.iscoroutinefunction(check)):
            raise GatewayError(
                "A check is a plain function, which takes the model and raises to reject it."
            )
        self._check = check

    def check(self, ref: _native.ModelRef, plan: Plan) -> None:
        try:
            with Model(ref, plan) as candidate:
                verdict = self._check(candidate) if self._check else True
        except (KeyboardInterrupt, MemoryError):
            raise
        except BaseException as error:
            raise check_failed(f"{type(error).__name__}: {error}") from error
        if verdict is False or verdict is np.False_:
            raise check_failed("It returned False.")


@_loads(LoadOptions)
def load(path: _Path, tags: _Tags = None, **options: Any) -> Model:
    """Loads a SavedModel, and the installed op libraries that it needs.

    Args:
        path: A folder or a zip or tar archive that holds one model or its numbered versions, a
            frozen graph, or the URL of any of these in a store.
        tags: The meta graph's exact tags. The default is the only meta graph, else "serve", else
            the one that has no tags.
    """
    chosen = _options(LoadOptions, tags, options)
    checker = _Checker(chosen.check)
    ref, plan = loader.load(path, chosen)
    if chosen.check is not None:
        with loader.closed_on_failure(ref):
            writes = _native.writes(ref.id)
            checker.check(ref.another(), plan)
            if _native.writes(ref.id) != writes:
                with contextlib.closing(ref):
                    return Model(*loader.load_again(Origin.of(plan), chosen))
    return Model(ref, plan)


@_watches(WatchOptions)
def watch(folder: _Path, tags: _Tags = None, **options: Any) -> Model:
    """Serves the newest of a folder's numbered versions, and follows them as they change.

    The folder may be the URL of one in a store, and a version may be an archive such as 7.tar.gz.
    A new version is loaded and warmed while the old one serves. A version that cannot be loaded, or
    that fails the check, is rejected, and `Model.status` says why.
    """
    chosen = _options(WatchOptions, tags, options)
    watcher = Watcher(folder, chosen, _Checker(chosen.check))
    return Model(watcher.start(), watcher)
