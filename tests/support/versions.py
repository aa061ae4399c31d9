"""Version folders of a model that multiplies by its version's number."""

import shutil

from support.models import model


def add(parent, number, *, broken=False):
    """It appears at once, by a rename."""
    draft = shutil.copytree(model("serving/scaled"), parent / f"draft-{number}")
    (draft / "assets/factor.txt").write_text(f"{int(number)}\n")
    if broken:
        (draft / "variables/variables.data-00000-of-00001").write_bytes(b"")
    return draft.rename(parent / str(number))
