"""Turns a callable with nested arguments into a signature: named tensors in, named tensors out."""

import functools
import inspect
import keyword
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf
from tensorflow.python.util import nest

from gateway._export.folding import Tensor

DEFAULT = "serving_default"


def distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Numbers the repeats: x, x_1, x_2."""
    used, result = set(taken), []
    for name in names:
        number, candidate = 0, name
        while candidate in used:
            number += 1
            candidate = f"{name}_{number}"
        used.add(candidate)
        result.append(candidate)
    return result


def _parameters(function: Callable[..., Any]) -> list[str]:
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # a built-in, such as tf.add
        return []
    return [p.name for p in found if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def _named_outputs(outputs: Any) -> dict[str, Tensor]:
    """Names outputs as TensorFlow does, nested ones too. A function that has none gets "done"."""
    if not nest.is_nested(outputs):
        outputs = [outputs]
    found = []
    for path, leaf in nest.flatten_with_tuple_paths(outputs):
        name = "_".join(map(str, path))
        name = name if isinstance(path[0], str) else f"output_{name}"
        if isinstance(leaf, tf.RaggedTensor | tf.SparseTensor):
            found.append((name, leaf))
        elif leaf is not None:
            parts = nest.flatten(leaf, expand_composites=True)
            found += [(name, tf.convert_to_tensor(part)) for part in parts]
    named = dict(zip(distinct(n for n, _ in found), (leaf for _, leaf in found), strict=True))
    return named or {"done": tf.constant(True)}


@dataclass(frozen=True)
class Endpoint:
    """Pairs a function with the arguments that its signature is traced for."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    """These have a spec in place of each tensor. Other leaves are passed as they are."""
    kwargs: Mapping[str, Any] = field(default_factory=dict)

    def _leaves(self) -> list[tuple[str, Any]]:
        """Lists the leaves as tf.nest does, each with its dict key or its parameter's name."""
        parameters = dict(enumerate(_parameters(self.function)))
        leaves = []
        for (_, parameter, *path), leaf in nest.flatten_with_tuple_paths((self.args, self.kwargs)):
            if isinstance(parameter, int):
                parameter = parameters.get(parameter, f"input_{parameter}")
            parts = path if path and isinstance(path[0], str) else [parameter, *path]
            leaves.append(("_".join(map(str, parts)), leaf))
        return leaves

    @functools.cached_property
    def inputs(self) -> dict[str, Any]:
        """Maps the names in the signature to their specs, in the order of tf.nest."""
        specs = [(n, leaf) for n, leaf in self._leaves() if isinstance(leaf, tf.TypeSpec)]
        names = distinct(getattr(spec, "name", None) or name for name, spec in specs)
        return dict(zip(names, (spec for _, spec in specs), strict=True))

    @property
    def constants(self) -> dict[str, Any]:
        """Lists the Python arguments that the signature is fixed to."""
        return {n: leaf for n, leaf in self._leaves() if not isinstance(leaf, tf.TypeSpec)}

    @functools.cached_property
    def aliases(self) -> dict[str, str]:
        """Maps the names to trace with to the inputs' own.

        TensorFlow fails on "a b", on "Age" beside "age", and on "x_1" beside a ragged "x".
        """
        names = list(self.inputs)
        composites = {n for n, spec in self.inputs.items() if not isinstance(spec, tf.TensorSpec)}
        are_safe = len({name.lower() for name in names}) == len(names) and all(
            re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name)
            and not (keyword.iskeyword(name) or name == "self")
            and re.sub(r"_\d+$", "_", name) not in {f"{other}_" for other in composites}
            for name in names
        )
        return {name if are_safe else f"input{i}": name for i, name in enumerate(names)}

    def call(self, inputs: Mapping[str, Tensor], traced: Any = None) -> dict[str, Tensor]:
        """Calls the function, or `traced` in its place, with the inputs nested as it wants."""
        given = (inputs[name] for name in self.inputs)
        args, kwargs = nest.map_structure(
            lambda leaf: next(given) if isinstance(leaf, tf.TypeSpec) else leaf,
            (self.args, self.kwargs),
        )
        return _named_outputs((traced or self.function)(*args, **kwargs))

    def trace(self) -> Any:
        """Returns a concrete function that takes the aliases as keywords."""
        is_traced = isinstance(self.function, tf.types.experimental.Callable)
        # AutoGraph converts a plain function's `if` and `for`, and is kept out of the code here.
        traced = self.function if is_traced else tf.function(self.function)

        def signature(**tensors: Tensor) -> dict[str, Tensor]:
            inputs = {name: tensors[alias] for alias, name in self.aliases.items()}
            return self.call(inputs, traced)

        specs = {}
        for alias in sorted(self.aliases):
            spec = self.inputs[self.aliases[alias]]
            is_dense = isinstance(spec, tf.TensorSpec)
            specs[alias] = tf.TensorSpec(spec.shape, spec.dtype, alias) if is_dense else spec
        return tf.function(signature, autograph=False).get_concrete_function(**specs)


def of_trace(function: Callable[..., Any], trace: Any) -> Endpoint:
    """Returns the endpoint for one of a function's concrete functions."""

    def by_key(path: tuple[Any, ...], leaf: Any) -> Any:
        """Tracing names the specs in a dict after the parameter, and spoils the keys."""
        is_in_dict = any(isinstance(part, str) for part in path[2:])
        is_dense = isinstance(leaf, tf.TensorSpec)
        return tf.TensorSpec(leaf.shape, leaf.dtype) if is_in_dict and is_dense else leaf

    args, kwargs = nest.map_structure_with_tuple_paths(by_key, trace.structured_input_signature)
    return Endpoint(function, tuple(args), kwargs)
