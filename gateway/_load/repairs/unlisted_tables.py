"""Lists the table initialisers that are in a graph but that nothing asks to be run.

A frozen graph has lost its collections, and `simple_save` writes no init op. Later repairs run what
the collection lists.
"""

from gateway._graph import fillers
from gateway._load.repairs.draft import Draft


def repair(draft: Draft) -> None:
    model = draft.model
    roots = [root for signature in draft.signatures.values() for root in signature.roots]
    if not (found := fillers.unlisted(model, roots)):
        return
    model.meta.collection_def["table_initializer"].node_list.value.extend(found)
    # Only a load feeds an asset's path. A call would look for the file where it once was.
    if model.is_frozen and model.assets and fillers.detach(model.graph, found):
        draft.is_edited = True
