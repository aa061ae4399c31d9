"""Lists the element types that can enter or leave a graph. No other Python module has such a table.

A new type needs a row here, in native/core/tf/dtype.cc and in DataType.java.
"""

from typing import NamedTuple


class DType(NamedTuple):
    """Describes one element type."""

    name: str
    """TensorFlow and numpy both call it this."""
    code: int
    """This is its number in TensorFlow's DataType."""
    proto_field: str
    """A TensorProto lists its values in this field."""
    array_code: str
    """The `array` module stores it, or each part of a complex number, under this code."""
    plain_java: tuple[str, ...] = ()
    """Generated Java takes these types for it, besides a Tensor."""

    @property
    def width(self) -> int:
        """Counts the items of an `array` that make one value."""
        return 2 if self.name.startswith("complex") else 1


ALL = (
    DType("float16", 19, "half_val", "H"),
    BFLOAT16 := DType("bfloat16", 14, "half_val", "H"),
    FLOAT32 := DType("float32", 1, "float_val", "f", ("float",)),
    DType("float64", 2, "double_val", "d", ("double",)),
    DType("int8", 6, "int_val", "b"),
    DType("int16", 5, "int_val", "h"),
    INT32 := DType("int32", 3, "int_val", "i", ("int",)),
    INT64 := DType("int64", 9, "int64_val", "q", ("long",)),
    DType("uint8", 4, "int_val", "B"),
    DType("uint16", 17, "int_val", "H"),
    DType("uint32", 22, "uint32_val", "I"),
    DType("uint64", 23, "uint64_val", "Q"),
    DType("complex64", 8, "scomplex_val", "f"),
    DType("complex128", 18, "dcomplex_val", "d"),
    BOOL := DType("bool", 10, "bool_val", "B", ("boolean",)),
    STRING := DType("string", 7, "string_val", "", ("String", "byte[]")),
)
OTHER = DType("other", 0, "", "")
"""This stands for resources, variants and the like, and for data whose type is not known."""
RESOURCE_CODE = 20

BY_NAME = {dtype.name: dtype for dtype in (*ALL, OTHER)}
BY_CODE = {dtype.code: dtype for dtype in ALL}

# A quantized type is read and written as the integer that holds it.
_QUANTIZED = {11: "int8", 12: "uint8", 13: "int32", 15: "int16", 16: "uint16"}
_REFERENCE_OFFSET = 100


def by_value(code: int) -> int:
    """Returns the code of the values in a TensorFlow 1 reference, and any other code as it is."""
    return code % _REFERENCE_OFFSET


def of(code: int) -> DType:
    """Returns the type in which the values of a tensor with that code come and go."""
    code = by_value(code)
    return BY_CODE.get(code) or BY_NAME[_QUANTIZED.get(code, OTHER.name)]


def name_of(code: int) -> str:
    return of(code).name
