"""Lists a watch's versions and describes their files, in a local folder or a store."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from gateway._errors import GatewayError, StatusCode
from gateway._sources import layouts, source
from gateway._sources.layouts import Location
from gateway._sources.remote import Remote
from gateway._watch import stamps, unfinished
from gateway._watch.stamps import EXTRAS, Contents, File, Stamp

_AWAITED = ("saved_model.pb", "variables/variables.index", *EXTRAS)


class Storage:
    """Is a folder whose sub-folders or archives have numbers for names.

    A method may hang, so it is never called under a lock. It raises GatewayError.
    """

    def __init__(self, given: source.Place) -> None:
        self._folder = source.located(given)
        shown = self._folder if isinstance(self._folder, Remote) else given
        self.name = self._folder.name
        """The name of the model."""
        self.label = f'"{shown}"'
        """What messages call the storage."""
        self.is_on_network = layouts.is_on_network(self._folder)
        self._names: dict[int, str] | None = None
        self._turn = 0

    def _path(self, number: int) -> Location:
        return self._folder.joinpath((self._names or {}).get(number, str(number)))

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            is_absent = isinstance(error, FileNotFoundError | NotADirectoryError)
            if self.is_on_network and not is_absent:
                raise source.unreadable(self.label, self._folder, error) from None
            raise GatewayError(
                f"{self.label} cannot be watched: {error.strerror}. Give a folder that holds "
                "version folders, such as 1/ and 2/.",
                StatusCode.NOT_FOUND,
            ) from None

    def versions(self) -> Collection[int]:
        """The first call also looks for them further down, where an exporter may keep them."""
        with self._reading():
            try:
                names = layouts.versions(layouts.names_in(self._folder))
            except FileNotFoundError:  # an object store's folder goes with its last version
                if self._names is None or not self.is_on_network:
                    raise
                names = {}
            if not names and self._names is None:
                found = layouts.Search(self._folder, self.label).only()
                if found and found.versions:
                    self._folder = self._folder.joinpath(*found.versions)
                    names = layouts.versions(layouts.names_in(self._folder))
        self._names = names
        return names.keys()

    def stamp(self, number: int) -> Stamp:
        """Describes a version's files without reading them."""
        with self._reading():
            return stamps.of_version(self._path(number))

    def unchanged(self, settled: Mapping[int, Stamp]) -> Mapping[int, Stamp]:
        """Returns the stamps that can be reused, without listing their versions again.

        A store charges for each request, so each poll looks at only one of their files, in turn.
        """
        if not (self.is_on_network and settled):
            return {}
        looks = sorted(
            (number, path)
            for number, stamp in settled.items()
            for path in {file.path for file in stamp.read}.union(() if stamp.is_file else _AWAITED)
        )
        self._turn += 1
        number, path = looks[self._turn % len(looks)]
        place = self._path(number).joinpath(*settled[number].inner, path)
        assert isinstance(place, Remote)
        with self._reading():
            entry = place.describe()
        known = next((file for file in settled[number].files if file.path == path), None)
        is_same = known == (File.of(path, entry) if entry else None)
        return {each: stamp for each, stamp in settled.items() if is_same or each != number}

    def contents(self, number: int, stamp: Stamp, files: Sequence[File]) -> Contents:
        """Reads these files, and returns their checksums."""
        with self._reading():
            return stamps.contents(self._path(number).joinpath(*stamp.inner), files)

    def place(self, number: int, stamp: Stamp) -> Location:
        """Returns what to load. Raises if its files are still being written."""
        stamp.check()
        place = self._path(number).joinpath(*stamp.inner)
        if isinstance(place, Path):
            unfinished.refuse_open(place, stamp)
        return place
