"""Describes a loaded model to Java. Versions.java and the classes that it makes read this."""

from gateway._graph.specs import Port, SignaturePlan
from gateway._java.wire import Record
from gateway._load.plan import Origin, Plan, Version
from gateway._tf import dtypes
from gateway._watch.status import ModelStatus


def _port(port: Port) -> Record:
    spec = port.spec
    return {
        "name": spec.name,
        "kind": port.kind_code,
        "dtype": dtypes.BY_NAME[spec.dtype].code,
        "shape": port.stated_shape,
        "tensors": spec.tensors,
        "optional": spec.optional,
    }


def _signature(signature: SignaturePlan) -> Record:
    return {
        "key": signature.key,
        "inputs": list(map(_port, signature.inputs)),
        "outputs": list(map(_port, signature.outputs)),
    }


def of_backends(source: Plan | ModelStatus) -> list[Record]:
    return [
        {"key": key, "names": names, "precisions": source.precisions[key]}
        for key, names in source.backends.items()
    ]


def of_version(version: Version) -> Record:
    plan = version.plan
    return {
        "name": plan.name,
        "number": plan.version,
        "since": version.since,
        "signatures": list(map(_signature, plan.signatures)),
        "default_signature": plan.default_signature,
        "backends": of_backends(plan),
        "fallback": plan.fallback,
        "origin": vars(Origin.of(plan)),
    }


def of_model(ref: int, version: Version) -> Record:
    """Describes a model that is not watched, of which Java is to take over that reference."""
    return {"ref": ref, "version": of_version(version), "meta_graph": version.plan.meta_graph}
