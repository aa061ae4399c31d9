"""This package compares the public API with that of each release, which a folder here records."""

from pathlib import Path

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/commands.json"))


def assert_kept(release, breaks):
    """Fails with what broke and what to do, unless the list of breaks is empty."""
    if breaks:
        listed = "".join(f"  {line}\n" for line in breaks)
        raise AssertionError(
            f"Programs written for release {release.name} would break:\n{listed}"
            "Put back what was there, and add the new form beside it. Do not edit the record in "
            f"tests/released/{release.name}: it says what users already have."
        )
