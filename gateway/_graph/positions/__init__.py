"""Extends the analysis of axes to the positions of a sequence, inside one partition.

Nothing is run. `shapes.py` gives each tensor a symbolic shape, by the rules in `_graph/axes`, and
`labels.py` says how an op's axes follow from those of its operands. `masks.py` uses both to show
that padding cannot reach an output.
"""
