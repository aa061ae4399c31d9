"""Gives a signature's inputs and outputs their names, types and expressions in Java."""

from collections.abc import Sequence
from dataclasses import dataclass

from gateway._codegen import java
from gateway._codegen.java import literal, prose
from gateway._graph.specs import Port, TensorSpec
from gateway._tf import dtypes

_CLASSES = {"dense": "Tensor", "ragged": "RaggedTensor", "sparse": "SparseTensor"}
# To tell two overloads apart, javac takes twice as long for each dimension of their arrays.
_MAX_OVERLOADED_RANK = 12


@dataclass(frozen=True)
class Field:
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
        if len(self.spec.shape) > _MAX_OVERLOADED_RANK:
            elements = elements[:1]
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


def of_ports(ports: Sequence[Port], fallback: str) -> list[Field]:
    names = java.members((port.spec.name for port in ports), fallback, ("build", "builder"))
    return [Field(names[port.spec.name], port.spec) for port in ports]
