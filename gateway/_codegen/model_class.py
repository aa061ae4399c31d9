"""Writes the class for a model: a method for each signature, and records for what they pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from gateway._codegen import java
from gateway._codegen.java import block, call, javadoc, literal, prose
from gateway._errors import GatewayError, StatusCode
from gateway._load.plan import Port, TensorSpec
from gateway._load.read import signatures
from gateway._load.read.saved_model import SavedModel
from gateway._tf import dtypes

_CLASSES = {"dense": "Tensor", "ragged": "RaggedTensor", "sparse": "SparseTensor"}
# The JVM allows a constructor 254 arguments, and counts a long or a double as two.
_MAX_ARGUMENTS = 254


@dataclass(frozen=True)
class _Field:
    """Gives one input or output its name, types and expressions in Java."""

    name: str
    spec: TensorSpec

    @property
    def type(self) -> str:
        return _CLASSES[self.spec.kind]

    @property
    def declaration(self) -> str:
        return f"{self.type} {self.name}"

    @property
    def about(self) -> str:
        return prose(f'"{self.spec.name}": {self.spec}')

    @property
    def data_type(self) -> str:
        return f"DataType.{self.spec.dtype.upper()}"

    @property
    def sizes(self) -> list[str]:
        return [f"{-1 if size is None else size}L" for size in self.spec.shape or ()]

    @property
    def plain_types(self) -> list[str]:
        """Lists the Java types that have its element type and rank."""
        if self.spec.kind != "dense" or self.spec.shape is None:
            return []
        elements = dtypes.BY_NAME[self.spec.dtype].plain_java
        return [name + "[]" * len(self.spec.shape) for name in elements]

    def from_plain(self, variable: str) -> str:
        arguments = [literal(self.spec.name), self.data_type, variable, *self.sizes]
        return f"GeneratedCode.tensor({', '.join(arguments)})"

    @property
    def port(self) -> str:
        spec = self.spec
        shape = "null" if spec.shape is None else f"new long[] {{{', '.join(self.sizes)}}}"
        return (
            f"new GeneratedCode.Port({literal(spec.name)}, TensorSpec.Kind.{spec.kind.upper()}, "
            f"{self.data_type}, {shape}, {str(spec.optional).lower()})"
        )

    @property
    def from_result(self) -> str:
        kind = "" if self.spec.kind == "dense" else self.spec.kind.capitalize()
        return f"result.get{kind}({literal(self.spec.name)})"


def _fields(ports: Sequence[Port], fallback: str) -> list[_Field]:
    names = java.members((port.spec.name for port in ports), fallback, ("build", "builder"))
    return [_Field(names[port.spec.name], port.spec) for port in ports]


def _is_wide(fields: Sequence[_Field]) -> bool:
    return len(fields) > _MAX_ARGUMENTS


def _record(name: str, about: str, fields: Sequence[_Field], *members: list[str]) -> list[str]:
    comment = javadoc(about, *(f"@param {field.name} {field.about}" for field in fields))
    head = call(f"public record {name}", [field.declaration for field in fields])
    return block([*comment, *head], *members)


def _wide_class(
    name: str, about: str, fields: Sequence[_Field], source: str, values: Sequence[str]
) -> tuple[list[str], list[list[str]]]:
    """Returns the head and members of a class in place of a record with too many components."""
    assignments = [f"this.{f.name} = {value};" for f, value in zip(fields, values, strict=True)]
    accessors = [
        block([*javadoc(f.about), f"public {f.declaration}()"], [f"return {f.name};"])
        for f in fields
    ]
    return [*javadoc(about), f"public static final class {name}"], [
        [f"private final {field.declaration};" for field in fields],
        block([f"private {name}({source})"], assignments),
        *accessors,
    ]


def _builder(name: str, fields: Sequence[_Field]) -> list[str]:
    setters = [
        block(
            [*javadoc(field.about), f"public Builder {field.name}({kind} value)"],
            [f"this.{field.name} = {value};", "return this;"],
        )
        for field in fields
        for kind, value in [
            (field.type, "value"),
            *((plain, field.from_plain("value")) for plain in field.plain_types),
        ]
    ]
    arguments = ["this"] if _is_wide(fields) else [field.name for field in fields]
    return block(
        [*javadoc("Sets the inputs by name."), "public static final class Builder"],
        [f"private {field.declaration};" for field in fields],
        ["private Builder() {}"],
        *setters,
        block([f"public {name} build()"], call(f"return new {name}", arguments, ";")),
    )


def _plain_constructor(name: str, fields: Sequence[_Field]) -> list[str]:
    if not any(field.plain_types for field in fields) or len(fields) > _MAX_ARGUMENTS // 2:
        return []
    parameters = [f"{(f.plain_types or [f.type])[0]} {f.name}" for f in fields]
    values = [f.from_plain(f.name) if f.plain_types else f.name for f in fields]
    head = [*javadoc("From plain Java values."), *call(f"public {name}", parameters)]
    return block(head, call("this", values, ";"))


def _inputs_type(name: str, key: str, fields: Sequence[_Field]) -> list[str]:
    about = prose(f'The inputs of the signature "{key}".')
    extras = [block(["public static Builder builder()"], ["return new Builder();"])]
    extras.append(_builder(name, fields))
    if not _is_wide(fields):
        return _record(name, about, fields, _plain_constructor(name, fields), *extras)
    values = [f"builder.{field.name}" for field in fields]
    head, members = _wide_class(name, about, fields, "Builder builder", values)
    return block(head, *members, *extras)


def _outputs_type(name: str, key: str, fields: Sequence[_Field]) -> list[str]:
    about = prose(f'The outputs of the signature "{key}".')
    if not _is_wide(fields):
        return _record(name, about, fields)
    values = [field.from_result for field in fields]
    head, members = _wide_class(name, about, fields, "Result result", values)
    return block(head, *members)


@dataclass(frozen=True)
class _Function:
    """Writes the members of the class that belong to one signature."""

    key: str
    name: str
    inputs: list[_Field]
    outputs: list[_Field]

    def finder(self) -> list[str]:
        """Writes a method that checks this signature alone, since a method is limited to 64 KB."""
        lines = []
        for side, fields in (("inputs", self.inputs), ("outputs", self.outputs)):
            ports = [field.port for field in fields]
            lines += call(f"GeneratedCode.Port[] {side} = ", ports, ";", "{}")
        lines.append(
            f"return GeneratedCode.function(bundle, {literal(self.key)}, inputs, outputs);"
        )
        head = f"private static SessionFunction find_{self.name}(SavedModelBundle bundle)"
        return block([head], [line.rstrip() for line in lines])

    def members(self, outer: str) -> list[list[str]]:
        given, made = (java.nested_name(self.name, side, outer) for side in ("Inputs", "Outputs"))
        pairs = [f"{literal(field.spec.name)}, inputs.{field.name}()" for field in self.inputs]
        values = ["result"] if _is_wide(self.outputs) else [f.from_result for f in self.outputs]
        method = block(
            [
                *javadoc(prose(f'Calls the signature "{self.key}".')),
                f"public {made} {self.name}({f'{given} inputs' if self.inputs else ''})",
            ],
            [
                *call("Map<String, Object> given = GeneratedCode.given", pairs, ";"),
                f"Result result = this.{self.name}.call(given);",
                *call(f"return new {made}", values, ";"),
            ],
        )
        inputs = _inputs_type(given, self.key, self.inputs) if self.inputs else []
        return [method, inputs, _outputs_type(made, self.key, self.outputs)]


def _lifecycle(name: str, tags: Sequence[str]) -> list[list[str]]:
    arguments = ", ".join(["path", *map(literal, tags)])
    loaders = [
        block(
            [
                *javadoc("Loads the model as {@link SavedModelBundle} does, and checks it."),
                f"public static {name} load({kind} path)",
            ],
            [f"return of(SavedModelBundle.load({arguments}));"],
        )
        for kind in ("String", "Path")
    ]
    checked = javadoc(
        "Takes over a loaded model, and closes it if it does not match.",
        "@throws savedmodel.gateway.GatewayException if a signature has changed since this class "
        "was generated",
    )
    attempt = ["try {", f"  return new {name}(bundle);", "} catch (RuntimeException e) {"]
    attempt += ["  bundle.close();", "  throw e;", "}"]
    return [
        *loaders,
        block([*checked, f"public static {name} of(SavedModelBundle bundle)"], attempt),
        block(["public SavedModelBundle bundle()"], ["return bundle;"]),
        block(["@Override", "public void close()"], ["bundle.close();"]),
    ]


def generate(model: SavedModel, package: str, name: str) -> str:
    if not model.signatures:
        raise GatewayError(
            f"{model.title} has no signature to write a method for. Write a copy that has some:\n"
            "  gateway sign MODEL OUT",
            StatusCode.FAILED_PRECONDITION,
        )
    names = java.members(model.signatures, "signature", ("bundle", "close", "load", "of"))
    functions = []
    for key, signature in signatures.read_all(model).items():
        inputs, outputs = signature.inputs, signature.outputs
        functions.append(
            _Function(key, names[key], _fields(inputs, "input"), _fields(outputs, "output"))
        )
    about = prose(f'The model "{model.source.name}". Any number of threads may call it at once.')
    lines = block(
        [*javadoc(about), f"public final class {name} implements AutoCloseable"],
        [
            "private final SavedModelBundle bundle;",
            *(f"private final SessionFunction {function.name};" for function in functions),
        ],
        block(
            [f"private {name}(SavedModelBundle bundle)"],
            [
                "this.bundle = bundle;",
                *(f"this.{f.name} = find_{f.name}(bundle);" for f in functions),
            ],
        ),
        *_lifecycle(name, model.tags),
        *(member for function in functions for member in function.members(name)),
        *(function.finder() for function in functions),
    )
    return java.source_file(package, lines)
