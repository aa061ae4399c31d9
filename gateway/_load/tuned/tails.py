"""Finds out whether a part ends its signature, so that the core can run it after the session."""

from collections.abc import Sequence
from dataclasses import replace

from gateway._load.plan import Tail
from gateway._load.tuned.copies import Copies
from gateway._load.tuned.nodes import Flat
from gateway._load.tuned.parts import Piece


def _before(flat: Flat, piece: Piece) -> Flat | None:
    """Returns what the session must still run, or None if any of that needs the piece."""
    others = [tensor for tensor in flat.fetches if tensor not in piece.outputs]
    front = replace(
        flat,
        fetches=(*piece.inputs, *others),
        effects=tuple(dict.fromkeys([*flat.effects, *piece.controls])),
    )
    after = {tensor.node for tensor in piece.outputs}
    for name, node in flat.nodes.items():
        if not after.isdisjoint(node.parents):
            after.add(name)
    roots = [*(tensor.node for tensor in front.fetches), *front.effects]
    return front if after.isdisjoint(roots) else None


def add(copies: Copies, flat: Flat, pieces: Sequence[tuple[Piece, int]], part: int) -> Tail | None:
    """Copies what comes before the last of `pieces`, if nothing comes after it.

    `part` is that piece's place among the model's parts.
    """
    *earlier, (last, _) = pieces
    if (front := _before(flat, last)) is None:
        return None
    taken = len(last.inputs)
    order = [*front.fetches, *last.outputs]
    is_fed = all(flat.nodes[tensor.node].is_shared for tensor in last.inputs)
    is_whole = is_fed and not front.effects and len(front.fetches) == taken
    return Tail(
        part=part,
        fetches=copies.add(front, pieces=earlier),
        fed=tuple(map(str, last.inputs)) if is_whole else (),
        places=tuple(order.index(tensor, taken) for tensor in flat.fetches),
    )
