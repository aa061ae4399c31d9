"""This module describes a public Python module as a stub, in which no internal name appears.

It looks at the imported objects, as a program does, so it does not matter where they are defined.
"""

import dataclasses
import enum
import importlib
import inspect
import textwrap
import typing
from inspect import Parameter

import griffe

MODULES = ("gateway", "gateway.export", "gateway.jvm", "gateway.transform")

_HEADER = "# tests/released/record.py wrote this record of {}.\n# ruff: noqa\n# fmt: off\n"
# Their constructors take internal objects, so no program can call them.
_MADE_ONLY_BY_US = ("Model", "Signature")
# Python itself calls these, so the names of their parameters do not matter.
_PROTOCOLS = ("contains", "enter", "eq", "exit", "getitem", "hash", "iter", "len", "str")


class _Source(str):
    """A string that `inspect` prints without quotes."""

    __repr__ = str.__str__


def _is_ours(cls):
    return cls.__module__.partition(".")[0] == "gateway"


def _hints(owner):
    try:
        return typing.get_type_hints(owner)
    except NameError:  # An annotation names a class that is imported only for type checkers.
        return inspect.get_annotations(owner)


def _choices(hint):
    """Of all types only a Literal is kept, since its values are ones that programs pass."""
    if typing.get_origin(hint) is not typing.Literal:
        return Parameter.empty
    return _Source(f"Literal[{', '.join(map(repr, typing.get_args(hint)))}]")


def _default(value):
    if isinstance(value, enum.Enum):
        return _Source(f"{type(value).__name__}.{value.name}")
    is_plain = value is Parameter.empty or not repr(value).startswith("<")
    return value if is_plain else _Source("...")


def _parameters(function):
    hints = _hints(function)
    variadic = {Parameter.VAR_POSITIONAL: "args", Parameter.VAR_KEYWORD: "kwargs"}
    for name, parameter in inspect.signature(function).parameters.items():
        yield parameter.replace(
            name=variadic.get(parameter.kind, name),
            default=_default(parameter.default),
            annotation=_choices(hints.get(name, parameter.annotation)),
        )


def _function(name, function):
    yield f"def {name}{inspect.Signature(list(_parameters(function)))}: ..."
    # A program can use the members of a result although its class has no public name.
    result = _hints(function).get("return")
    public = importlib.import_module("gateway").__all__
    if inspect.isclass(result) and _is_ours(result) and result.__name__ not in public:
        yield from _class(f"{name}_result", result, has_constructor=False)


def _declared(cls):
    """Returns the names in a class's source, which include attributes that only instances have."""
    if cls.__module__ == "gateway":  # `inspect` would look for it in the wrong file
        home = importlib.import_module("gateway")._HOMES[cls.__name__]
        source = inspect.getsource(importlib.import_module(f"gateway.{home}"))
    else:
        source = textwrap.dedent(inspect.getsource(cls))
    return griffe.visit("source", None, source)[cls.__name__].members


def _class(name, cls, *, has_constructor):
    ours = [base for base in cls.__mro__ if base is cls or _is_ours(base)]
    bases = [base.__name__ for base in cls.__mro__[:-1] if base not in ours]
    members = {member for base in ours for member in (*vars(base), *_declared(base))}
    body = []
    if issubclass(cls, enum.Enum):
        bases = [base for base in bases if base != "ReprEnum"]
        body += [f"{key} = {each.value!r}" for key, each in cls.__members__.items()]
        members -= set(cls.__members__)
    elif has_constructor and inspect.isfunction(cls.__init__):
        body += _function("__init__", cls.__init__)
    if dataclasses.is_dataclass(cls):
        body.append(f"__dataclass_fields__ = {tuple(f.name for f in dataclasses.fields(cls))}")
    for member in sorted(members):
        value = getattr(cls, member, None)
        if member in (f"__{protocol}__" for protocol in _PROTOCOLS) and value:
            body.append(f"def {member}(self, *args): ...")
        elif member == "__call__" or not member.startswith("_"):
            body += _member(member, value)
    yield f"class {name}({', '.join(bases)}):" if bases else f"class {name}:"
    yield from (f"    {line}" for line in body or ["..."])


def _member(name, value):
    if inspect.isclass(value):
        return _class(name, value, has_constructor=name not in _MADE_ONLY_BY_US)
    return _function(name, value) if inspect.isroutine(value) else [f"{name}: ..."]


def describe(name):
    """Returns the stub of the names in a module's `__all__` that can really be had from it."""
    package, _, child = name.partition(".")
    module = importlib.import_module(package)
    if child:  # Programs write `gateway.export.save` after only `import gateway`.
        module = getattr(module, child)
    members = (each for each in sorted(module.__all__) if hasattr(module, each))
    blocks = ("\n".join(_member(each, getattr(module, each))) + "\n" for each in members)
    return "\n".join([_HEADER.format(name), *blocks])


def write(folder):
    """Writes the stub of each public module. It imports TensorFlow, as two of them do."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in MODULES:
        (folder / f"{name}.pyi").write_text(describe(name))
