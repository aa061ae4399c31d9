"""The vocabulary that the generators share."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

WORDS = ["a", "b", "c", "dé", "e e", "f", "g", ""]
NAMES = ["x", "y", "B", "inputs", "a-b", "1st", "x:0", "in/put", "a b", "é", "_z", "Q.r", "x_1"]
# TensorFlow 2 cannot export an input whose name is not also a node's.
INPUT_NAMES = [name for name in NAMES if name not in ("x:0", "a b", "é", "_z")]
KEYS = ["serving_default", "a", "B", "two words", "p/q", "ключ", "_0", "default"]


class PythonFailsError(Exception):
    """TensorFlow's Python cannot export, load or call the model, so there is no right answer."""


@contextlib.contextmanager
def python_doing(what):
    try:
        yield
    except Exception as error:
        raise PythonFailsError(f"{what}: {type(error).__name__}: {error}") from error


@dataclass
class Piece:
    """One part of a model. Its functions take n floats and n words, and `read` gives n floats."""

    read: Callable
    write: Callable | None = None
    tracked: object = None
    compiles: bool = False
    """XLA can run `read`."""
    is_saved: bool = True
    """A checkpoint holds all that calls change in it."""


@dataclass
class Recipe:
    """What was put into one model, and how to call it."""

    traits: list = field(default_factory=list)
    samplers: dict = field(default_factory=dict)
    """For each signature, a function from a random generator to its flattened inputs by name."""
    tags: list | None = None
    is_saved: bool = True

    def pick(self, rng, choices):
        """Chooses from a dict by name, and notes the name."""
        name = rng.choice(list(choices))
        self.traits.append(name)
        return choices[name]

    def maybe(self, rng, trait, chance):
        if rng.random() >= chance:
            return False
        self.traits.append(trait)
        return True


def by_name(*functions):
    return {function.__name__: function for function in functions}


def numbers(rng, count, dtype=np.float32):
    return np.array([rng.randint(-9, 9) for _ in range(count)], dtype)


def words(rng, count):
    return np.array([rng.choice(WORDS) for _ in range(count)], object)


def vocabulary(rng):
    return rng.sample(WORDS[:-1], rng.randint(1, 5))


def vocabulary_file(rng, scratch):
    """Files of different content often have the same name, which the exporter must tell apart."""
    path = scratch / str(rng.getrandbits(48)) / rng.choice(["vocab.txt", "vocab.txt", "wörter 1"])
    path.parent.mkdir(parents=True)
    path.write_text("".join(f"{word}\n" for word in vocabulary(rng)))
    return str(path)
