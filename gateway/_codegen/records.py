"""Writes the types that hold a signature's inputs and outputs.

Each is a record or, if it is too wide for one, a class that keeps its values in a map, so that no
method grows with their number. A private member has an underscore before a letter in its name,
which no accessor or setter has.
"""

from collections.abc import Sequence

from gateway._codegen import limits
from gateway._codegen.fields import Field
from gateway._codegen.java import block, call, javadoc, literal, prose
from gateway._codegen.limits import is_wide


def _record(name: str, about: str, fields: Sequence[Field], *members: list[str]) -> list[str]:
    comment = javadoc(about, *(f"@param {field.name} {field.about}" for field in fields))
    head = call(f"public record {name}", [field.declaration for field in fields])
    return block([*comment, *head], *members)


def _class(name: str, about: str, *members: list[str]) -> list[str]:
    return block([*javadoc(about), f"public static final class {name}"], *members)


def _accessor(field: Field, value: str) -> list[str]:
    return block([*javadoc(field.about), f"public {field.declaration}()"], [f"return {value};"])


def _builder(name: str, fields: Sequence[Field]) -> list[str]:
    def setter(field: Field, kind: str) -> list[str]:
        value = "value" if kind == field.type else field.from_plain("value")
        return block(
            [*javadoc(field.about), f"public Builder {field.name}({kind} value)"],
            [f"return set_input({literal(field.spec.name)}, {value});"]
            if is_wide(fields)
            else [f"this.{field.name} = {value};", "return this;"],
        )

    if is_wide(fields):
        state = ["private final Map<String, Object> values = new HashMap<>();"]
        arguments = ["new HashMap<>(values)"]
        helper = block(
            ["private Builder set_input(String name, Tensor value)"],
            ["values.compute(name, (key, before) -> value); // null removes it", "return this;"],
        )
    else:
        state = [f"private {field.declaration};" for field in fields]
        arguments, helper = [field.name for field in fields], []
    return _class(
        "Builder",
        "Sets the inputs by name.",
        state,
        ["private Builder() {}"],
        *(setter(field, kind) for field in fields for kind in (field.type, *field.plain_types)),
        block([f"public {name} build()"], call(f"return new {name}", arguments, ";")),
        helper,
    )


def _plain_constructor(name: str, fields: Sequence[Field]) -> list[str]:
    if (
        not any(field.plain_types for field in fields)
        or len(fields) > limits.MAX_ARGUMENTS // 2
        or limits.code_bytes(fields) > limits.METHOD_BYTES
    ):
        return []
    parameters = [f"{(f.plain_types or [f.type])[0]} {f.name}" for f in fields]
    values = [f.from_plain(f.name) if f.plain_types else f.name for f in fields]
    head = [*javadoc("From plain Java values."), *call(f"public {name}", parameters)]
    return block(head, call("this", values, ";"))


def port_list(fields: Sequence[Field]) -> list[list[str]]:
    """Writes `list_ports()`, which describes the fields in as many methods as that takes."""
    runs = list(limits.by_method(fields))
    steps = [
        f"GeneratedCode.Port[] ports = new GeneratedCode.Port[{len(fields)}];",
        *(f"list_ports_{number}(ports);" for number in range(len(runs))),
        "return ports;",
    ]
    return [
        block(["private static GeneratedCode.Port[] list_ports()"], steps),
        *(
            block(
                [f"private static void list_ports_{number}(GeneratedCode.Port[] ports)"],
                [f"ports[{index}] = {fields[index].port};" for index in run],
            )
            for number, run in enumerate(runs)
        ),
    ]


def inputs_type(name: str, key: str, fields: Sequence[Field], *private: list[str]) -> list[str]:
    about = prose(f'The inputs of the signature "{key}".')
    extras = [block(["public static Builder builder()"], ["return new Builder();"])]
    extras += [_builder(name, fields), *private]
    if not is_wide(fields):
        return _record(name, about, fields, _plain_constructor(name, fields), *extras)
    return _class(
        name,
        about,
        ["private final Map<String, Object> values;"],
        block([f"private {name}(Map<String, Object> values)"], ["this.values = values;"]),
        *(_accessor(f, f"({f.type}) values.get({literal(f.spec.name)})") for f in fields),
        *extras,
    )


def outputs_type(name: str, key: str, fields: Sequence[Field], *private: list[str]) -> list[str]:
    about = prose(f'The outputs of the signature "{key}".')
    if not is_wide(fields):
        return _record(name, about, fields, *private)

    def value(field: Field) -> str:
        """A Result searches its names in turn, so it is asked only to word an error."""
        found = f"values.get({literal(field.spec.name)}) instanceof {field.type} found"
        return f"{found} ? found : {field.from_result}"

    return _class(
        name,
        about,
        ["private final Result result;", "private final Map<String, ?> values;"],
        block(
            [f"private {name}(Result result)"],
            ["this.result = result;", "this.values = result.asMap();"],
        ),
        *(_accessor(field, value(field)) for field in fields),
        *private,
    )
