"""Version folders of a model that multiplies by its version's number."""

import shutil

from support.models import model
from support.waiting import until

QUICK = 0.005


def publish(parent, number, name):
    """Any test model appears at once, as that version."""
    return shutil.copytree(model(name), parent / f"draft-{number}").rename(parent / str(number))


def add(parent, number, *, broken=False):
    """It appears at once, by a rename."""
    draft = shutil.copytree(model("serving/scaled"), parent / f"draft-{number}")
    (draft / "assets/factor.txt").write_text(f"{int(number)}\n")
    if broken:
        (draft / "variables/variables.data-00000-of-00001").write_bytes(b"")
    return draft.rename(parent / str(number))


def after_three_looks(watched):
    """Returns the status once a change would have been noticed and loaded."""
    reads = set()
    until(lambda: reads.add(watched.status().last_read) or len(reads) > 3)
    until(lambda: watched.status().loading is None)
    return watched.status()
