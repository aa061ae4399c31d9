"""Finds the changes between two versions that would make today's calls fail."""

from collections.abc import Iterator

from gateway._graph.specs import Port, SignaturePlan
from gateway._load.plan import Plan

# The core converts numbers, so an input may take a type that holds every value of its old one.
_WIDER = {
    "uint8": ("uint16", "int16"),
    "uint16": ("uint32", "int32", "float32"),
    "uint32": ("uint64", "int64", "float64"),
    "int8": ("int16",),
    "int16": ("int32", "float32"),
    "int32": ("int64", "float64"),
    "float16": ("float32",),
    "bfloat16": ("float32",),
    "float32": ("float64", "complex64"),
    "float64": ("complex128",),
    "complex64": ("complex128",),
}


def _refs(new: str, old: str) -> bool:
    return new == old or any(_refs(new, wider) for wider in _WIDER.get(old, ()))


def _takes(new: Port, old: Port) -> bool:
    """Says whether an input takes all that it took."""
    wanted, given = new.demanded_shape, old.stated_shape
    if wanted is not None:
        if given is None or len(given) != len(wanted):
            return False
        if any(size not in (-1, was) for size, was in zip(wanted, given, strict=True)):
            return False
    is_required = old.spec.optional and not new.spec.optional
    return (
        new.spec.kind == old.spec.kind and _refs(new.spec.dtype, old.spec.dtype) and not is_required
    )


def _gives(new: Port, old: Port) -> bool:
    """Says whether an output may be what it was. An exporter can lose track of a size."""
    now, was = new.stated_shape, old.stated_shape
    if now is not None and was is not None:
        if len(now) != len(was):
            return False
        if any(a != b and -1 not in (a, b) for a, b in zip(now, was, strict=True)):
            return False
    return (new.spec.kind, new.spec.dtype) == (old.spec.kind, old.spec.dtype)


def _changes(old: SignaturePlan, new: SignaturePlan) -> Iterator[str]:
    if new.refusal:
        yield "it cannot run"
    sides = ("input", old.inputs, new.inputs, _takes), ("output", old.outputs, new.outputs, _gives)
    for role, before, after, fits in sides:
        left = {port.spec.name: port for port in after}
        for port in before:
            if (now := left.pop(port.spec.name, None)) is None:
                yield f'{role} "{port.spec.name}" is gone'
            elif not fits(now, port):
                yield f'{role} "{port.spec.name}" was {port.spec} and is now {now.spec}'
        if role == "input":
            required = (name for name, port in left.items() if not port.spec.optional)
            yield from (f'input "{name}" is new, and required' for name in required)


def _default_key(plan: Plan) -> str | None:
    return None if plan.default_signature < 0 else plan.signatures[plan.default_signature].key


def breaks(old: Plan, new: Plan) -> list[str]:
    """Returns a sentence for each signature whose calls may fail."""
    found, now = [], {signature.key: signature for signature in new.signatures}
    for signature in (each for each in old.signatures if not each.refusal):
        if signature.key not in now:
            found.append(f'Signature "{signature.key}" is gone.')
        elif changes := "; ".join(_changes(signature, now[signature.key])):
            found.append(f'In signature "{signature.key}", {changes}.')
    if (key := _default_key(old)) in now and _default_key(new) != key:
        found.append(f'Signature "{key}" is no longer the default.')
    return found
