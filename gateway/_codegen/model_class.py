"""Writes the class for a model, which has a method for each signature.

The private code that checks and calls a signature lies in the class itself. In a large model it
lies in that signature's own types, each of which has the JVM's limits to itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from gateway._codegen import fields, java, limits, records
from gateway._codegen.fields import Field
from gateway._codegen.java import block, call, indented, javadoc, literal, prose
from gateway._errors import GatewayError, StatusCode
from gateway._graph import signatures
from gateway._graph.saved_model import NO_TAGS, SavedModel


@dataclass(frozen=True)
class _Function:
    """Writes the members of the class that belong to one signature."""

    key: str
    name: str
    async_name: str
    """This is empty if the class has no room for that method."""
    inputs: list[Field]
    outputs: list[Field]
    inputs_type: str
    outputs_type: str

    def finder(self) -> list[str]:
        """Writes the method that checks this signature, for the class itself."""
        lines = []
        for side, listed in (("inputs", self.inputs), ("outputs", self.outputs)):
            ports = [field.port for field in listed]
            lines += call(f"GeneratedCode.Port[] {side} = ", ports, ";", "{}")
        lines.append(
            f"return GeneratedCode.function(bundle, {literal(self.key)}, inputs, outputs);"
        )
        head = f"private static SessionFunction find_{self.name}(SavedModelBundle bundle)"
        return block([head], [line.rstrip() for line in lines])

    @property
    def _parameters(self) -> list[str]:
        return [f"{self.inputs_type} inputs"] if self.inputs else []

    def _returned(self, is_async: bool) -> str:
        return f"CompletableFuture<{self.outputs_type}>" if is_async else self.outputs_type

    @property
    def _manners(self) -> tuple[bool, ...]:
        """Says for each of its methods whether that is async."""
        return (False, True) if self.async_name else (False,)

    def _method(self, body: list[str], is_async: bool) -> list[str]:
        verb, name = ("Begins a call of", self.async_name) if is_async else ("Calls", self.name)
        comment = javadoc(prose(f'{verb} the signature "{self.key}".'))
        head = f"public {self._returned(is_async)} {name}({', '.join(self._parameters)})"
        return block([*comment, head], body)

    def _call(self, function: str, is_async: bool) -> list[str]:
        if limits.is_wide(self.inputs):
            given = ["Map<String, Object> given = inputs.values;"]
        else:
            pairs = [f"{literal(field.spec.name)}, inputs.{field.name}()" for field in self.inputs]
            given = call("Map<String, Object> given = GeneratedCode.given", pairs, ";")
        wide = limits.is_wide(self.outputs)
        values = ["result"] if wide else [field.from_result for field in self.outputs]
        if is_async:
            made = call(f"result -> new {self.outputs_type}", values, ");")
            return [
                *given,
                f"return GeneratedCode.callAsync({function}, given,",
                *indented(made, 2),
            ]
        return [
            *given,
            f"Result result = {function}.call(given);",
            *call(f"return new {self.outputs_type}", values, ";"),
        ]

    def _types(self, in_inputs: list[list[str]], in_outputs: list[list[str]]) -> list[list[str]]:
        made = records.outputs_type(self.outputs_type, self.key, self.outputs, *in_outputs)
        if not self.inputs:
            return [made]
        return [records.inputs_type(self.inputs_type, self.key, self.inputs, *in_inputs), made]

    def members(self) -> list[list[str]]:
        methods = (self._method(self._call(f"this.{self.name}", m), m) for m in self._manners)
        return [*methods, *self._types([], [])]

    def members_of_large(self) -> list[list[str]]:
        """Writes the same public members as `members`, with the private code inside the types."""
        given = f"{self.inputs_type}.list_ports()" if self.inputs else "new GeneratedCode.Port[0]"
        finder = block(
            ["private static SessionFunction find_function(SavedModelBundle bundle)"],
            [f"return GeneratedCode.function(bundle, {literal(self.key)}, {given}, list_ports());"],
        )
        arguments = f"this.{self.name}, inputs" if self.inputs else f"this.{self.name}"
        methods, private = [], [finder]
        for is_async in self._manners:
            name = "begin_function" if is_async else "call_function"
            head = f"private static {self._returned(is_async)} {name}"
            parameters = ["SessionFunction function", *self._parameters]
            private.append(block(call(head, parameters), self._call("function", is_async)))
            body = [f"return {self.outputs_type}.{name}({arguments});"]
            methods.append(self._method(body, is_async))
        private += records.port_list(self.outputs)
        return [*methods, *self._types(records.port_list(self.inputs), private)]


def _watching(name: str, tags: Sequence[str]) -> list[list[str]]:
    about = "Watches a folder of versions, and rejects each that this class does not fit."
    chosen = f"SavedModelBundle.loader(folder).withTags({', '.join(map(literal, tags))})"
    by_path = (
        block(
            [*javadoc(about), f"public static {name} watch({kind} folder)"],
            [f"return watch({chosen});"],
        )
        for kind in ("String", "Path")
    )
    by_loader = block(
        [
            *javadoc("Watches so, with a loader's options and tags."),
            f"public static {name} watch(SavedModelBundle.Loader loader)",
        ],
        [f"return new {name}(GeneratedCode.watch(loader, next -> new {name}(next, null)), null);"],
    )
    return [*by_path, by_loader]


def _lifecycle(name: str, tags: Sequence[str], version: str) -> list[list[str]]:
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
    attempt = ["try {", f"  GeneratedCode.require(bundle, next -> new {name}(next, null));"]
    attempt += [f"  return new {name}(bundle, null);", "} catch (RuntimeException e) {"]
    attempt += ["  bundle.close();", "  throw e;", "}"]
    return [
        *loaders,
        *_watching(name, tags),
        block([*checked, f"public static {name} of(SavedModelBundle bundle)"], attempt),
        block(
            [
                *javadoc(
                    "Returns a view of this model whose calls have that limit, or none if null."
                ),
                f"public {name} withTimeout(java.time.Duration timeout)",
            ],
            [f"return new {name}(bundle, timeout);"],
        ),
        block(
            [
                *javadoc("Returns the number of the version folder that it serves now, if any."),
                f"public java.util.OptionalLong {version}()",
            ],
            ["return bundle.version();"],
        ),
        block(["public SavedModelBundle bundle()"], ["return bundle;"]),
        block(["@Override", "public void close()"], ["bundle.close();"]),
    ]


def _functions(model: SavedModel, outer: str) -> list[_Function]:
    found = model.signatures
    limits.check(model.title, len(found), "signatures", limits.MAX_SIGNATURES)
    for text in (*found, *model.tags):
        limits.check_name(model.title, text)
    functions = []
    names = java.members(found, "signature", ("bundle", "close", "load", "of"))
    taken = set(names.values())
    for key, name in names.items():
        async_name = f"{name}Async_" if f"{name}Async" in taken else f"{name}Async"
        if len(found) > limits.MAX_ASYNC_SIGNATURES:
            async_name = ""
        read = signatures.read(model, key)
        inputs = fields.of_ports(read.inputs, "input")
        outputs = fields.of_ports(read.outputs, "output")
        limits.check_fields(f'Signature "{key}"', "inputs", inputs)
        limits.check_fields(f'Signature "{key}"', "outputs", outputs)
        types = (java.nested_name(name, side, outer) for side in ("Inputs", "Outputs"))
        functions.append(_Function(key, name, async_name, inputs, outputs, *types))
    return functions


def _is_large(functions: Sequence[_Function]) -> bool:
    """A model that one method could describe is also far from the limit on a class's constants."""
    sides = [side for function in functions for side in (function.inputs, function.outputs)]
    size = sum(32 + limits.code_bytes(side) for side in sides)
    return size > limits.METHOD_BYTES or any(map(limits.is_wide, sides))


def generate(model: SavedModel, package: str, name: str) -> str:
    if not model.signatures:
        raise GatewayError(
            f"{model.title} has no signature to write a method for. Write a copy that has some:\n"
            "  gateway sign MODEL OUT",
            StatusCode.FAILED_PRECONDITION,
        )
    functions = _functions(model, name)
    if _is_large(functions):
        finders = [f"{function.outputs_type}.find_function" for function in functions]
        members = [member for function in functions for member in function.members_of_large()]
    else:
        finders = [f"find_{function.name}" for function in functions]
        members = [member for function in functions for member in function.members()]
        members += [function.finder() for function in functions]
    version = "version_" if any(each.name == "version" for each in functions) else "version"
    about = prose(f'The model "{model.source.name}". Any number of threads may call it at once.')
    lines = block(
        [*javadoc(about), f"public final class {name} implements AutoCloseable"],
        [
            "private final SavedModelBundle bundle;",
            *(f"private final SessionFunction {function.name};" for function in functions),
        ],
        block(
            [f"private {name}(SavedModelBundle bundle, java.time.Duration timeout)"],
            [
                "this.bundle = bundle;",
                *(
                    f"this.{f.name} = GeneratedCode.limited({g}(bundle), timeout);"
                    for f, g in zip(functions, finders, strict=True)
                ),
            ],
        ),
        *_lifecycle(name, model.tags or NO_TAGS, version),
        *members,
    )
    return java.source_file(package, lines)
