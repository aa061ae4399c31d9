"""Fills Java's heap for a moment. `make test` does so once, and `make soak` many times."""

from support.models import model
from support.processes import java
from support.versions import add

CHECKS = ("async calls", "watch")


def check_full_heap(how, folder, env=None):
    add(folder, 1)
    add(folder, 2).rename(folder / "next")
    path = folder if how == "watch" else model("basic/half_plus_two")
    done = java("FullHeap", how, path, flags=["-Xmx16m", "-XX:+UseSerialGC"], env=env, timeout=120)
    assert done.stdout == ("2\n" if how == "watch" else "3.0 0\n")
    assert "gateway" not in done.stderr, done.stderr  # a thread of JPype's may end, harmlessly
