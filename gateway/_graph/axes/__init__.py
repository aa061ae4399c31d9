"""Works out from the graph which axis of each tensor carries the rows of a batch.

Nothing is run. `walk.py` visits each node with what is known of its inputs (`values.py`), and one
of the `rules/` says what follows for its outputs. `verdict.py` seeds the inputs and judges the
outputs, and is the only module that assumes which axis is followed.
"""
