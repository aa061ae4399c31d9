"""Runs one op as a model of one node, for the wrappers that `gateway codegen --ops` writes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._files import scratch
from gateway._load import loader
from gateway._load.options import Options
from gateway._load.plan import Plan
from gateway._ops import resolve
from gateway._tf import dtypes, protos
from gateway._tf.attributes import codes_of
from gateway._tf.protos import Message
from gateway._tf.runtime import runtime

_MAX_LIST = 100_000
_PRODUCER = 1994  # TensorFlow 2.18's GraphDef version: a scalar placeholder is meant as one
_REGENERATE = "Run `gateway codegen --ops` again."


def _set_shape(shape: Message, sizes: Sequence[str]) -> None:
    shape.SetInParent()
    for size in map(int, sizes):
        if size < -1:
            raise ValueError(f"{size} is not a size; an unknown one is -1")
        shape.dim.add(size=size)


def _scalar(kind: str, text: str) -> tuple[str, Any]:
    """Returns the field of an AttrValue that holds this kind, and the value for it."""
    match kind:
        case "string":
            return "s", text.encode("utf-8", "surrogateescape")
        case "int":
            return "i", int(text)
        case "float":
            return "f", float(text)
        case "bool":
            return "b", bool(("false", "true").index(text))
        case "type" if int(text) in dtypes.BY_CODE:
            return "type", int(text)
    raise ValueError("the value is not one that it can have")


def _set_attribute(target: Message, kind: str, value: Any) -> None:
    if kind == "shape":
        _set_shape(target.shape, value)
    elif kind.startswith("list("):
        target.list.SetInParent()
        for item in value:
            if kind == "list(shape)":
                _set_shape(target.list.shape.add(), item)
            else:
                field, parsed = _scalar(kind[5:-1], item)
                getattr(target.list, field).append(parsed)
    else:
        setattr(target, *_scalar(kind, value))


def _set_attributes(node: Message, op: Message, given: Mapping[str, Any]) -> None:
    known = {attribute.name for attribute in op.attr}
    required = {a.name for a in op.attr if not a.HasField("default_value")}
    if changed := (given.keys() - known) | (required - given.keys()):
        raise GatewayError(
            f"The op {op.name} has other attributes than its wrapper was generated for: "
            f"{', '.join(sorted(changed))}. {_REGENERATE}",
            StatusCode.FAILED_PRECONDITION,
        )
    for attribute in op.attr:
        if attribute.name not in given:
            node.attr[attribute.name].CopyFrom(attribute.default_value)
            continue
        try:
            _set_attribute(node.attr[attribute.name], attribute.type, given[attribute.name])
        except (ValueError, TypeError, AttributeError) as error:
            raise GatewayError(
                f'The attribute "{attribute.name}" of {op.name} is of type {attribute.type}: '
                f"{error}."
            ) from None


def _tensors(arguments: Sequence[Message], node: Message) -> Iterator[tuple[str, int]]:
    """Yields each tensor's name and type. Those of a list are named "x[0]", "x[1]" and so on."""
    for argument in arguments:
        count = node.attr[argument.number_attr].i if argument.number_attr else 1
        if not 0 <= count <= _MAX_LIST:
            raise GatewayError(
                f'The attribute "{argument.number_attr}" of {node.op} is a number of tensors, '
                f"and must lie between 0 and {_MAX_LIST}. It is {count}."
            )
        is_list = argument.type_list_attr or argument.number_attr
        for index, dtype in enumerate(codes_of(node, argument)):
            yield f"{argument.name}[{index}]" if is_list else argument.name, dtype


def _model(op: Message, attributes: Mapping[str, Any], ranks: Mapping[str, str]) -> Message:
    """Builds a SavedModel of the op, fed by placeholders.

    They state their ranks, so that the op's shape function refuses a wrong one. Many kernels rely
    on that, and abort the process instead.
    """
    model = protos.message("SavedModel")(saved_model_schema_version=1)
    meta = model.meta_graphs.add()
    meta.meta_info_def.tags.append("serve")
    meta.graph_def.versions.producer = _PRODUCER
    signature = meta.signature_def[op.name]
    node = meta.graph_def.node.add(name="op", op=op.name)
    _set_attributes(node, op, attributes)
    inputs = dict(_tensors(op.input_arg, node))
    if inputs.keys() != ranks.keys():
        raise GatewayError(
            f"The op {op.name} takes the inputs ({', '.join(inputs)}), and was given "
            f"({', '.join(ranks)}). Give lists that belong together the same length. If the op "
            f"has changed: {_REGENERATE}"
        )
    for index, (name, dtype) in enumerate(inputs.items()):
        feed = meta.graph_def.node.add(name=f"input_{index}", op="Placeholder")
        feed.attr["dtype"].type = dtype
        # A "+" stands for a byte[], which is one string or else a row of numbers.
        is_row = ranks[name].endswith("+") and dtypes.name_of(dtype) != "string"
        _set_shape(feed.attr["shape"].shape, ["-1"] * (int(ranks[name].rstrip("+")) + is_row))
        node.input.append(feed.name)
        signature.inputs[name].name = f"{feed.name}:0"
        signature.inputs[name].dtype = dtype
    for index, (name, dtype) in enumerate(_tensors(op.output_arg, node)):
        signature.outputs[name].name = f"op:{index}"
        signature.outputs[name].dtype = dtype
        signature.outputs[name].tensor_shape.unknown_rank = True
    return model


def load(
    op: str, attributes: Mapping[str, Any], ranks: Mapping[str, str], options: Options
) -> tuple[_native.ModelRef, Plan]:
    """Loads a model that runs the op. Attributes and ranks are text, as OpCall.java writes them."""
    resolve.provide([op], resolve.Needs("This call", packs=options.find_packs()))
    content = _model(runtime().definition(op), attributes, ranks).SerializeToString()
    with scratch.temporary() as folder:
        (folder / "saved_model.pb").write_bytes(content)
        return loader.load(folder, Options(), op)
