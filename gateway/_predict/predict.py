"""Reads and answers one predict request, which has rows ("instances") or columns ("inputs")."""

from typing import IO, Any

from gateway._api.model import Model
from gateway._api.signature import Signature
from gateway._api.values import Sparse
from gateway._errors import GatewayError
from gateway._predict import serving_json

_KEYS = ("instances", "inputs", "signature_name")
_FORM = 'Give an object with "instances" (a list of rows) or "inputs" (columns), not both.'


def choose(model: Model, key: str | None) -> Signature:
    return model.signatures[key] if key else model._default_signature()


def _named(signature: Signature, value: Any) -> dict[str, Any]:
    """Returns the value as inputs by name. The only input may come without its name."""
    names = list(signature.inputs)
    lone_sparse = len(names) == 1 and serving_json.is_sparse(value)
    if isinstance(value, dict) and not lone_sparse:
        return value
    if len(names) != 1:
        raise GatewayError(
            f'Signature "{signature.key}" has {len(names)} inputs, so give an object with their '
            f"names: {', '.join(names) or '{}'}."
        )
    return {names[0]: value}


def _from_rows(signature: Signature, instances: list[Any]) -> dict[str, Any]:
    named = [_named(signature, instance) for instance in instances]
    for index, instance in enumerate(named):
        if instance.keys() != named[0].keys():
            raise GatewayError(
                f"Instance {index} has the inputs {', '.join(instance) or 'none'}, but instance 0 "
                f"has {', '.join(named[0]) or 'none'}. Give the same inputs in each."
            )
    inputs: dict[str, Any] = {name: [instance[name] for instance in named] for name in named[0]}
    for name, values in inputs.items():
        if all(map(serving_json.is_sparse, values)):
            inputs[name] = serving_json.stack_sparse(values)
    return inputs


def predictions(signature: Signature, instances: list[Any]) -> list[Any]:
    """Makes one call, and returns a prediction for each instance."""
    outputs = signature(**_from_rows(signature, instances))
    for name, value in outputs.items():
        if value.shape[:1] != (len(instances),):
            raise GatewayError(
                f'Output "{name}" has shape {list(value.shape)}, which is not a row for each of '
                f'the {len(instances)} instances. Use "inputs", which asks for whole outputs.'
            )
    columns = [serving_json.rows(name, value) for name, value in outputs.items()]
    if len(columns) == 1:
        return columns[0]
    return [dict(zip(outputs, row, strict=True)) for row in zip(*columns, strict=True)]


def _from_columns(signature: Signature, given: Any) -> dict[str, Any]:
    return {
        name: Sparse(**value) if serving_json.is_sparse(value) else value
        for name, value in _named(signature, given).items()
    }


def _outputs(signature: Signature, given: Any) -> Any:
    results = signature(**_from_columns(signature, given))
    outputs = {name: serving_json.column(name, value) for name, value in results.items()}
    return next(iter(outputs.values())) if len(outputs) == 1 else outputs


def _read(model: Model, source: IO[bytes], fallback_key: str | None) -> tuple[Signature, Any]:
    request = serving_json.parse(source.read(serving_json.MAX_BYTES + 1), "The request")
    if not isinstance(request, dict):
        raise GatewayError(f"The request is not an object. {_FORM}")
    # A misspelt "signature_name" would otherwise get another signature's answer.
    if unknown := [key for key in request if key not in _KEYS]:
        raise GatewayError(
            f'The request has the unknown key "{unknown[0]}". Its keys are: {", ".join(_KEYS)}.'
        )
    if ("instances" in request) == ("inputs" in request):
        raise GatewayError(f"The request is not a predict request. {_FORM}")
    key = request.get("signature_name")
    if not isinstance(key, str | None):
        raise GatewayError('"signature_name" must be a string.')
    if key and fallback_key and key != fallback_key:
        raise GatewayError(
            f'The request names the signature "{key}", and --signature "{fallback_key}". Give one.'
        )
    signature = choose(model, key or fallback_key)
    if "instances" in request and not (
        isinstance(request["instances"], list) and request["instances"]
    ):
        raise GatewayError('"instances" must be a list with at least one instance.')
    return signature, request


def call_of(model: Model, source: IO[bytes]) -> tuple[Signature, dict[str, Any]]:
    """Returns the signature that a request names, and its inputs."""
    signature, request = _read(model, source, None)
    if "inputs" in request:
        return signature, _from_columns(signature, request["inputs"])
    return signature, _from_rows(signature, request["instances"])


def answer(model: Model, source: IO[bytes], fallback_key: str | None) -> bytes:
    signature, request = _read(model, source, fallback_key)
    if "inputs" in request:
        return serving_json.dump({"outputs": _outputs(signature, request["inputs"])})
    return serving_json.dump({"predictions": predictions(signature, request["instances"])})
