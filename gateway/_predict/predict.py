"""Reads one request, finds its form and its signature, and answers it."""

from typing import IO, Any

from gateway._api.model import Model
from gateway._api.signature import Signature
from gateway._errors import GatewayError, StatusCode
from gateway._predict import examples, inputs, outputs, serving_json

_FORMS = ("instances", "inputs", "examples")
_KEYS = (*_FORMS, "context", "signature_name")
_CURE = (
    'Give an object with "instances" (a list of rows) or "inputs" (columns), not both, or else '
    'with "examples" (to classify or regress).'
)


def require_signature(model: Model) -> None:
    if not model.signatures:
        raise GatewayError(
            "The model has no signature, which a request needs. Write a copy that has one, and "
            "use the copy:\n  gateway sign MODEL OUT",
            StatusCode.FAILED_PRECONDITION,
        )


def choose(model: Model, key: str | None) -> Signature:
    require_signature(model)
    return model.signatures[key] if key else model._default_signature()


def _check_form(request: Any) -> None:
    if not isinstance(request, dict):
        raise GatewayError(f"The request is not an object. {_CURE}")
    # A misspelt "signature_name" would otherwise get another signature's answer.
    if unknown := [key for key in request if key not in _KEYS]:
        raise GatewayError(
            f'The request has the unknown key "{unknown[0]}". Its keys are: {", ".join(_KEYS)}.'
        )
    forms = [form for form in _FORMS if form in request]
    if not forms:
        raise GatewayError(f"The request has nothing to run. {_CURE}")
    if len(forms) > 1:
        raise GatewayError(f'The request has both "{forms[0]}" and "{forms[1]}". {_CURE}')
    (form,) = forms
    if "context" in request and form != "examples":
        raise GatewayError(f'"context" goes only with "examples". Put its values in "{form}".')
    if form != "inputs" and not (isinstance(request[form], list) and request[form]):
        raise GatewayError(f'"{form}" must be a list with at least one {form.removesuffix("s")}.')


def _read(model: Model, source: IO[bytes], fallback_key: str | None) -> tuple[Signature, Any]:
    request = serving_json.parse(source.read(serving_json.MAX_BYTES + 1), "The request")
    _check_form(request)
    key = request.get("signature_name")
    if key is not None and not (isinstance(key, str) and serving_json.is_text(key)):
        raise GatewayError('"signature_name" must be a string, with no unpaired surrogate.')
    if key and fallback_key and key != fallback_key:
        raise GatewayError(
            f'The request names the signature "{key}", and --signature "{fallback_key}". Give one.'
        )
    return choose(model, key or fallback_key), request


def call_of(
    model: Model, source: IO[bytes], fallback_key: str | None = None
) -> tuple[Signature, dict[str, Any]]:
    """Returns the signature that a request names, and its inputs."""
    signature, request = _read(model, source, fallback_key)
    if "examples" in request:
        return signature, examples.to_inputs(signature, request)
    if "inputs" in request:
        return signature, inputs.from_columns(signature, request["inputs"])
    return signature, inputs.from_rows(signature, request["instances"])


def answer(model: Model, source: IO[bytes], fallback_key: str | None) -> bytes:
    signature, request = _read(model, source, fallback_key)
    if "examples" in request:
        return serving_json.dump({"results": examples.results(signature, request)})
    if "inputs" in request:
        result = signature(**inputs.from_columns(signature, request["inputs"]))
        return serving_json.dump({"outputs": outputs.columns(result)})
    result = signature(**inputs.from_rows(signature, request["instances"]))
    return serving_json.dump({"predictions": outputs.rows(result, len(request["instances"]))})
