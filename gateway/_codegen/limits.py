"""Says how much fits in the JVM's methods and classes, and refuses a model that cannot fit."""

from collections.abc import Iterable, Iterator, Sequence

from gateway._codegen.fields import Field
from gateway._errors import GatewayError, StatusCode

# The JVM allows a constructor 254 arguments, and counts a long or a double as two.
MAX_ARGUMENTS = 254
# A method holds 65,535 bytes of code. The rest is for what surrounds the fields.
METHOD_BYTES = 60_000

# A class holds 65,535 constants. A signature adds up to 17 to the outer class, and its async method
# 6 more. A field adds 3 to its own type and builder, and each different size 2.
MAX_SIGNATURES = 3_500
MAX_ASYNC_SIGNATURES = 2_500
MAX_FIELDS = 16_000
MAX_SIZES = 5_000
# TensorFlow allows this many dimensions, and a Java array one more.
MAX_RANK = 254
MAX_NAME_BYTES = 65_534


def is_wide(fields: Sequence[Field]) -> bool:
    """Says whether they are too many to be a record's components."""
    return len(fields) > MAX_ARGUMENTS


def code_bytes(fields: Iterable[Field]) -> int:
    """Bounds the code that describes the fields, or that makes tensors of their plain values."""
    return sum(32 + 8 * len(field.spec.shape or ()) for field in fields)


def by_method(fields: Sequence[Field]) -> Iterator[range]:
    """Divides the fields' indices into runs, each of which one method can describe."""
    start = used = 0
    for index, field in enumerate(fields):
        size = code_bytes([field])
        if used + size > METHOD_BYTES:
            yield range(start, index)
            start, used = index, 0
        used += size
    yield range(start, len(fields))


def check(owner: str, count: int, things: str, limit: int) -> None:
    if count > limit:
        raise GatewayError(
            f"{owner} has {count:,} {things}, and generated Java has room for {limit:,}. Export "
            "the model with fewer, or call it by name through SavedModelBundle.",
            StatusCode.OUT_OF_RANGE,
        )


def check_name(owner: str, name: str) -> None:
    """A class file spends two bytes on NUL, and six on a character that takes a surrogate pair."""
    size = len(name.encode()) + sum((c == "\0") + 2 * (c > "\uffff") for c in name)
    check(owner, size, f"bytes in the name that begins {name[:20]!r}", MAX_NAME_BYTES)


def check_fields(owner: str, side: str, fields: Sequence[Field]) -> None:
    check(owner, len(fields), side, MAX_FIELDS)
    sizes = {size for field in fields for size in field.spec.shape or ()}
    check(owner, len(sizes), f"different sizes in the shapes of its {side}", MAX_SIZES)
    for field in fields:
        check_name(owner, field.spec.name)
        rank = len(field.spec.shape or ())
        check(owner, rank, f'dimensions in "{field.spec.name}"', MAX_RANK)
