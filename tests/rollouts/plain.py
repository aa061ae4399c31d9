"""A plain model of a watch's policy, written from the manual."""

from dataclasses import dataclass, field


@dataclass
class Folder:
    factor: int
    flaw: str = ""
    is_readable: bool = True

    @property
    def loads(self):
        return self.is_readable and not self.flaw


@dataclass
class Policy:
    folders: dict = field(default_factory=dict)
    rejected: set = field(default_factory=set)
    pinned: int | None = None
    version: int | None = None
    factor: int | None = None

    def changed(self, number):
        self.rejected.discard(number)

    def _try(self, number):
        """Returns whether that version is served afterwards."""
        if self.folders[number].loads:
            self.version, self.factor = number, self.folders[number].factor
        else:
            self.rejected.add(number)
        return self.version == number

    def settle(self):
        for number in sorted(self.folders, reverse=True):
            if self.pinned in (None, number) and self._try(number):
                return

    def pin(self, number):
        """Returns whether it is accepted."""
        if is_met := number == self.version or (number in self.folders and self._try(number)):
            self.pinned = number
        return is_met

    def status(self):
        has_problem = not self.folders or self.pinned not in (None, *self.folders)
        return self.version, self.pinned, None, sorted(self.rejected), has_problem
