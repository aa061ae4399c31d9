"""Writes the class for a set of ops, with a static method for each that can be called by itself."""

from collections import Counter
from collections.abc import Sequence

from google.protobuf import text_format

from gateway._codegen import java, limits
from gateway._codegen.java import block, call, javadoc, literal, prose
from gateway._tf import dtypes
from gateway._tf.protos import Message

_ATTRIBUTES = {
    "bool": "boolean",
    "float": "float",
    "int": "long",
    "shape": "long[]",
    "string": "String",
    "type": "DataType",
    "list(bool)": "boolean[]",
    "list(float)": "float[]",
    "list(int)": "long[]",
    "list(shape)": "List<long[]>",
    "list(string)": "List<String>",
    "list(type)": "List<DataType>",
}


def default_name(source: str) -> str:
    return java.class_name(source, "Ops").removesuffix("Ops") + "Ops"


def _settable(op: Message) -> tuple[list[Message], list[Message]]:
    """Returns the attributes that a caller must set, and those that a caller may."""
    inferred = {n for a in op.input_arg for n in (a.type_attr, a.number_attr, a.type_list_attr)}
    settable = [a for a in op.attr if a.name not in inferred and a.type in _ATTRIBUTES]
    required = [a for a in settable if not a.HasField("default_value")]
    return required, [a for a in settable if a.HasField("default_value")]


def obstacle(op: Message) -> str:
    """Says why the op can have no wrapper, or returns ""."""
    arguments = [*op.input_arg, *op.output_arg]
    if any(a.is_ref or (a.type and dtypes.name_of(a.type) == "other") for a in arguments):
        return "it takes or gives a resource, a variant or a reference"
    if op.is_stateful:
        return "it is stateful"
    if not op.output_arg:
        return "it has no output"
    for attribute in op.attr:
        if attribute.type not in _ATTRIBUTES and not attribute.HasField("default_value"):
            return f'its attribute "{attribute.name}" is of type {attribute.type}'
    slots = len(op.input_arg) + sum(1 + (a.type == "int") for a in _settable(op)[0])
    if max(slots, len(op.output_arg)) > limits.MAX_ARGUMENTS:
        return f"it has more arguments or outputs than the {limits.MAX_ARGUMENTS} that Java allows"
    return ""


def _is_list(argument: Message) -> bool:
    return bool(argument.number_attr or argument.type_list_attr)


def _about_argument(argument: Message) -> str:
    kind = dtypes.name_of(argument.type) if argument.type else argument.type_attr
    if argument.type_list_attr:
        kind = "any types"
    elif argument.type_attr:
        kind = f"type {kind}"
    return prose(f'"{argument.name}", of {kind}. {" ".join(argument.description.split())}'.strip())


def _about_attribute(attribute: Message) -> str:
    words = [f'The attribute "{attribute.name}".', *attribute.description.split()]
    for label, field in (("One of", "allowed_values"), ("By default", "default_value")):
        if attribute.HasField(field):
            value = text_format.MessageToString(getattr(attribute, field), as_one_line=True)
            words.append(f"{label}: {value}.")
    return prose(" ".join(words))


def _input_type(argument: Message) -> str:
    """Returns an input's Java type. An attribute can be inferred from a Tensor alone."""
    if _is_list(argument):
        return "List<?>" if argument.type else "List<? extends Tensor>"
    return "Object" if argument.type else "Tensor"


def _feed(argument: Message, variable: str) -> str:
    start = f"{literal(argument.name)}, {variable}"
    dtype = literal(argument.type_attr) if argument.type_attr else "null"
    if argument.type_list_attr:
        return f".mixedInputs({start}, {literal(argument.type_list_attr)})"
    if argument.number_attr:
        return f".inputs({start}, {dtype}, {literal(argument.number_attr)})"
    return f".input({start}, {dtype})"


def _output(argument: Message) -> tuple[str, str]:
    """Returns an output's Java type, and the expression for it."""
    if _is_list(argument):
        return "List<Tensor>", f"GeneratedCode.list(result, {literal(argument.name)})"
    return "Tensor", f"result.get({literal(argument.name)})"


def _options_class(name: str, op: Message, attributes: Sequence[Message]) -> list[str]:
    names = java.members((attribute.name for attribute in attributes), "attribute")
    setters = [
        block(
            [*javadoc(_about_attribute(a)), f"public {name} {names[a.name]}({kind} value)"],
            [f"values.put({literal(a.name)}, value);", "return this;"],
        )
        for a in attributes
        for kind in [_ATTRIBUTES[a.type], *["byte[]"] * (a.type == "string")]
    ]
    about = prose(f"The attributes of {op.name} that have a default.")
    return block(
        [*javadoc(about), f"public static final class {name}"],
        ["private final Map<String, Object> values = new HashMap<>();"],
        [f"public {name}() {{}}"],
        *setters,
    )


def _outputs_record(name: str, op: Message) -> list[str]:
    names = java.members((argument.name for argument in op.output_arg), "output")
    tags = [f"@param {names[a.name]} {_about_argument(a)}" for a in op.output_arg]
    components = [f"{_output(a)[0]} {names[a.name]}" for a in op.output_arg]
    comment = javadoc(prose(f"The outputs of {op.name}."), *tags)
    return block([*comment, *call(f"public record {name}", components)])


def _members(op: Message, method: str, outer: str) -> list[list[str]]:
    required, optional = _settable(op)
    names = java.members([a.name for a in (*op.input_arg, *required)], "arg", ("options", "result"))

    parameters = [f"{_input_type(a)} {names[a.name]}" for a in op.input_arg]
    parameters += [f"{_ATTRIBUTES[a.type]} {names[a.name]}" for a in required]
    tags = [f"@param {names[a.name]} {_about_argument(a)}" for a in op.input_arg]
    tags += [f"@param {names[a.name]} {_about_attribute(a)}" for a in required]
    about = f"Runs {op.name}. {op.summary} {op.description}"  # a summary is only a first line
    comment = javadoc(prose(" ".join(about.split())), *tags)
    steps = [_feed(a, names[a.name]) for a in op.input_arg]
    steps += [f".attribute({literal(a.name)}, {names[a.name]})" for a in required]

    members = []
    if len(op.output_arg) == 1:
        returned, value = _output(op.output_arg[0])
        ending = [f"return {value};"]
    else:
        returned = java.nested_name(method, "Outputs", outer)
        ending = call(f"return new {returned}", [_output(a)[1] for a in op.output_arg], ";")
        members.append(_outputs_record(returned, op))

    def overload(declared: list[str], chain: list[str]) -> list[str]:
        start = f"Result result = new GeneratedCode.Op({literal(op.name)})"
        body = [start, *java.indented([*chain, ".run();"], 2), *ending]
        return block([*comment, *call(f"public static {returned} {method}", declared)], body)

    methods = [overload(parameters, steps)]
    if optional:
        options = java.nested_name(method, "Options", outer)
        chain = [*steps, ".attributes(options.values)"]
        methods.append(overload([*parameters, f"{options} options"], chain))
        members.append(_options_class(options, op, optional))
    return methods + members


def generate(ops: Sequence[Message], source: str, package: str, name: str) -> str:
    """Returns the source of the class. `ops` are OpDefs that have no obstacle."""
    # "TFText>RoundRobinTrim" is roundRobinTrim, unless another op would be that too.
    short = [op.name.rpartition(">")[2] for op in ops]
    uses = Counter(short)
    texts = [s if uses[s] == 1 else op.name for s, op in zip(short, ops, strict=True)]
    methods = java.members(texts, "op")
    about = javadoc(
        prose(f"The stateless ops of {source}. Any number of threads may call them at once."),
        "An input of type Object is a {@link Tensor}, or plain data: arrays, lists, boxed numbers "
        "and strings.",
    )
    lines = block(
        [*about, f"public final class {name}"],
        [f"private {name}() {{}}"],
        *(
            member
            for op, text in zip(ops, texts, strict=True)
            for member in _members(op, methods[text], name)
        ),
    )
    return java.source_file(package, lines)
