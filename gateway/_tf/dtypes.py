"""TensorFlow's numbers for element types."""

NAMES = {
    1: "float32",
    2: "float64",
    3: "int32",
    4: "uint8",
    5: "int16",
    6: "int8",
    7: "string",
    8: "complex64",
    9: "int64",
    10: "bool",
    14: "bfloat16",
    17: "uint16",
    18: "complex128",
    19: "float16",
    22: "uint32",
    23: "uint64",
}
CODES = {name: code for code, name in NAMES.items()}

_QUANTIZED = {11: "int8", 12: "uint8", 13: "int32", 15: "int16", 16: "uint16"}
_REFERENCE_OFFSET = 100


def name_of(code: int) -> str:
    """The type in which values come and go. Resources, variants and the like are "other"."""
    code %= _REFERENCE_OFFSET
    return NAMES.get(code) or _QUANTIZED.get(code, "other")
