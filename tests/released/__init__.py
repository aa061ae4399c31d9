"""Compares the public API with that of the last release, which the folder `last` records."""

import re
from pathlib import Path

from support.paths import ROOT

HERE = Path(__file__).parent
LAST = HERE / "last"


def assert_kept(breaks, changelog=None):
    """Fails unless the changelog lists each break, in a comment `<!-- breaks: ITS START -->`."""
    text = changelog or (ROOT / "CHANGELOG.md").read_text()
    listed = tuple(re.findall(r"<!-- breaks: (.+?) -->", text))
    if unlisted := "".join(f"  {line}\n" for line in breaks if not line.startswith(listed)):
        raise AssertionError(
            f"Programs written for the last release would break:\n{unlisted}Put back what was "
            "there. Or, if users gain by it, give the upgrade step in CHANGELOG.md, with a comment "
            "<!-- breaks: LINE -->."
        )
