"""Decides which signatures a function, a module or a Keras model is exported with."""

import inspect
import re
from collections.abc import Mapping
from typing import Any

import tensorflow as tf
from tensorflow.python.util import nest

from gateway._errors import GatewayError
from gateway._export.endpoints import DEFAULT, Endpoint, of_trace

_Concrete = tf.types.experimental.ConcreteFunction
_Polymorphic = tf.types.experimental.PolymorphicFunction
_EXAMPLE = 'input_signature=[tf.TensorSpec([None], tf.string, name="text")]'


def _specs(input_signature: Any) -> tuple[Any, ...]:
    """Returns one item for each positional argument."""
    is_list = isinstance(input_signature, list | tuple)
    args = tuple(input_signature) if is_list else (input_signature,)
    for leaf in nest.flatten(args):
        if not isinstance(leaf, tf.TypeSpec):
            raise GatewayError(
                f"input_signature holds a value of type {type(leaf).__name__}. Give a "
                f"tf.TensorSpec, or a ragged or sparse spec, for each tensor:\n  {_EXAMPLE}"
            )
    return args


def _is_keras(model: Any) -> bool:
    """Recognises a Keras model without importing Keras, of which there are two."""
    return any(
        base.__name__ == "Layer" and base.__module__.startswith(("keras.", "tf_keras."))
        for base in type(model).__mro__
    )


def _keras_spec(path: tuple[Any, ...], tensor: Any) -> Any:
    spec = getattr(tensor, "type_spec", None)  # Keras 2
    if spec is not None and not isinstance(spec, tf.TensorSpec):
        return spec
    if getattr(tensor, "ragged", False):
        return tf.RaggedTensorSpec(tensor.shape, tensor.dtype)
    if getattr(tensor, "sparse", False):
        return tf.SparseTensorSpec(tensor.shape, tensor.dtype)
    has_key = any(isinstance(part, str) for part in path)
    return tf.TensorSpec(tensor.shape, tensor.dtype, None if has_key else tensor.name)


def _keras_endpoint(model: Any, input_signature: Any) -> Endpoint:
    def infer(inputs: Any) -> Any:
        return model(inputs, training=False)

    if input_signature is not None:
        args = _specs(input_signature)
        return Endpoint(infer, args if len(args) == 1 else (list(args),))
    inputs = getattr(model, "inputs", None)
    if not inputs:
        raise GatewayError(
            f'The Keras model "{model.name}" does not state its inputs. Give them:\n  {_EXAMPLE}'
        )
    nested = getattr(model, "input", inputs[0] if len(inputs) == 1 else inputs)
    specs = nest.map_structure_with_tuple_paths(_keras_spec, nested)
    if isinstance(specs, Mapping):
        return Endpoint(infer, (dict(specs),))
    # A ragged or sparse spec has no name, so the names go in as keys.
    named = dict(zip((t.name for t in nest.flatten(nested)), nest.flatten(specs), strict=True))

    def infer_in_order(inputs: Mapping[str, Any]) -> Any:
        return infer(nest.pack_sequence_as(specs, [inputs[name] for name in named]))

    return Endpoint(infer_in_order, (named,))


def _declared(function: Any) -> Endpoint | None:
    """Returns the endpoint of a function that states its inputs itself, or else None."""
    if isinstance(function, _Concrete):
        return of_trace(function, function)
    if isinstance(function, _Polymorphic) and function.input_signature is not None:
        return Endpoint(function, tuple(function.input_signature))
    return None


def _functions(module: Any) -> dict[str, Any]:
    """Returns a module's public tf.functions. Properties are not evaluated."""
    names = [name for name in dir(module) if name == "__call__" or not name.startswith("_")]
    return {
        name: getattr(module, name)
        for name in names
        if isinstance(inspect.getattr_static(module, name, None), _Concrete | _Polymorphic)
    }


def _one(model: Any, input_signature: Any) -> Endpoint:
    if _is_keras(model):
        return _keras_endpoint(model, input_signature)
    if not isinstance(model, _Concrete | _Polymorphic):
        functions = _functions(model)
        if "__call__" in functions or (len(functions) == 1 and not callable(model)):
            model = functions.get("__call__") or next(iter(functions.values()))
        elif not callable(model):
            cure = "Give a function, a tf.Module with a tf.function, or a Keras model."
            if functions:
                cure = f"Give one of its functions: {', '.join(functions)}."
            raise GatewayError(f"A {type(model).__name__} cannot be called. {cure}")
    if input_signature is not None:
        return Endpoint(model, _specs(input_signature))
    if found := _declared(model):
        return found
    raise GatewayError(f"The function does not state its inputs. Give them:\n  {_EXAMPLE}")


def _several(models: Mapping[Any, Any], input_signatures: Any) -> dict[str, Endpoint]:
    given = {} if input_signatures is None else input_signatures
    if not models or not isinstance(given, Mapping) or not given.keys() <= models.keys():
        raise GatewayError(
            "For several signatures, give a dict of at least one function, and as input_signature "
            f"a dict by the same keys: {list(models)}."
        )
    found = {}
    for key, model in models.items():
        if not (isinstance(key, str) and re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_./-]*", key)):
            raise GatewayError(
                f"TensorFlow cannot name a signature {key!r}. Begin with a letter or a digit, and "
                "go on with those and _ . / -"
            )
        try:
            found[key] = _one(model, given.get(key))
        except GatewayError as error:
            raise GatewayError(f'Signature "{key}": {error}') from None
    return found


def endpoints(model: Any, input_signature: Any) -> dict[str, Endpoint]:
    if isinstance(model, Mapping):
        return _several(model, input_signature)
    is_function = isinstance(model, _Concrete | _Polymorphic)
    if input_signature is None and not is_function and not _is_keras(model):
        loaded = getattr(model, "signatures", None)  # what tf.saved_model.load returns has them
        if isinstance(loaded, Mapping) and loaded:
            return _several(loaded, None)
        declared = {n: found for n, f in _functions(model).items() if (found := _declared(f))}
        if len(declared) == 1:
            return {DEFAULT: declared.popitem()[1]}
        if declared:
            return {DEFAULT if name == "__call__" else name: e for name, e in declared.items()}
    return {DEFAULT: _one(model, input_signature)}
