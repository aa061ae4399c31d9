"""The vocabulary of the table of cases."""

import importlib.util
from dataclasses import dataclass, field

from support.models import FOLDER
from support.paths import OTHERS_MODELS

ORACLE = "what tf.saved_model.load(...).signatures[...] gives"


@dataclass(frozen=True)
class Both:
    """An input that each language spells in its own way."""

    python: object
    java: str


@dataclass(frozen=True)
class File:
    """The bytes of a file that was exported with the models."""

    name: str


@dataclass(frozen=True)
class Fails:
    code: str
    message: str
    """A part of the message."""


@dataclass(frozen=True)
class Call:
    inputs: dict = field(default_factory=dict)
    signature: str | None = None
    want: object = ORACLE
    """ORACLE, Fails, or each output as nested lists."""
    timeout: float | None = None
    python_turn: bool = False
    """Where Python and Java share the model, Python makes this call."""
    on_copy: bool = False
    """The model is saved, and this call goes to a load of that copy."""


@dataclass(frozen=True)
class Run:
    fetches: list
    feeds: dict
    want: object
    targets: tuple = ()


@dataclass(frozen=True)
class Close:
    want: object = field(default_factory=dict)


class Case:
    """`model` is "MODULE/NAME" in tests/models, or "others/NAME". With no step, `fails` to load."""

    def __init__(self, name, model, *steps, tags=(), libraries=(), fails=None):
        self.name, self.steps, self.tags, self.fails = name, steps, tags, fails
        self.libraries = libraries
        self.module, _, rest = model.partition("/")
        self.path = OTHERS_MODELS / rest if self.module == "others" else FOLDER / model

    @property
    def unavailable(self):
        if self.module == "others" and not OTHERS_MODELS.exists():
            return "GATEWAY_TEST_MODELS does not name the folder of third-party models"
        if self.module == "forest" and importlib.util.find_spec("ydf_tf") is None:
            return "ydf-tf is not installed"
        return None


def python_value(value):
    if isinstance(value, File):
        return (FOLDER / value.name).read_bytes()
    return value.python if isinstance(value, Both) else value
