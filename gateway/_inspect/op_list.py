"""Lists the custom ops that can be had, for `gateway ops list`. It loads no library."""

from collections.abc import Iterator, Sequence

from gateway._errors import GatewayError
from gateway._ops import advice, index, selection
from gateway._ops.packs import offers, store

_Row = tuple[str, str, str]


def _table(rows: Sequence[_Row]) -> Iterator[str]:
    """Lays out the rows by op. Of several for one op, the first is the one that would be used."""
    if not rows:
        yield "No custom ops were found. To look into a pack, give --op-pack JAR."
        return
    lines = [("OP", "LIBRARY", "FROM"), *sorted(rows, key=lambda row: row[0])]
    op_width, library_width = (max(len(line[column]) for line in lines) for column in (0, 1))
    previous = None
    for op, library, origin in lines:
        note = " (not used: the one above comes first)" if op == previous else ""
        yield f"{op:{op_width}}  {library:{library_width}}  {origin}{note}"
        previous = op


def describe(files: Sequence[str], packs: Sequence[str]) -> Iterator[str]:
    installed = index.installed()
    rows = [(op, x.path, "--library") for x in selection.of_files(files) for op in x.ops]
    for library in installed:
        assert library.distribution is not None
        site = library.distribution.info.parent
        path, origin = library.path.removeprefix(f"{site}/"), f"{library.distribution} in {site}"
        rows += [(op, path, origin) for op in library.ops]
    broken = {x.distribution: x for x in reversed(installed) if x.error}
    problems = list(map(advice.cannot_load, broken.values()))
    for pack in (pack for path in packs for pack in offers.found_in(path)):
        try:
            store.unpack(pack)
        except GatewayError as error:
            problems.append(str(error))
            continue
        for packed in pack.manifest.libraries:
            rows += [(op, packed.file, f"{packed.source}, {pack}") for op in packed.ops]
    yield from _table(rows)
    yield from (f"\nProblem: {problem}" for problem in problems)
