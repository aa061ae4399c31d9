"""Has one rule for each op that may take rows. Importing this registers them."""

from gateway._graph.axes.rules import (  # noqa: F401
    elementwise,
    examples,
    indexing,
    joining,
    layers,
    lists,
    ragged,
    reductions,
    segments,
    shapes,
    slicing,
    sparse,
    text,
)
