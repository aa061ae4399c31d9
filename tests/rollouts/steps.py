"""What an operator may do to a folder of versions. Each step tells the plain model too."""

import itertools
import os
import shutil

from rollouts.plain import Folder

INDEX = "variables/variables.index"
NUMBERS = range(1, 10)


class Steps:
    """A version multiplies by 10,000 times its number, plus a serial number of its contents."""

    def __init__(self, root, models, policy, random):
        self.watched, self._store = root / "watched", root / "store"
        self._models, self._policy, self._random = models, policy, random
        self._serials = itertools.count()
        self._sources = {}
        self.watched.mkdir()

    def _draft(self, number, source=None):
        """Every draft of one source has the same sizes and times, as in a reproducible build."""
        self._sources[number] = source or self._random.choice(self._models)
        serial = next(self._serials)
        draft = shutil.copytree(self._sources[number], self._store / str(serial))
        (draft / "assets/factor.txt").write_text(f"{number}{serial:04}")
        for path in draft.rglob("*"):
            os.utime(path, (0, 0))
        self._policy.folders[number] = Folder(number * 10_000 + serial)
        return draft

    def _any(self, wanted=lambda _: True):
        """The served version is where most can go wrong, so it is chosen more often."""
        found = [n for n in self._policy.folders if wanted(n)]
        found += [n for n in found if n == self._policy.version] * 2
        return self._random.choice(found) if found else None

    def _free(self):
        free = [n for n in NUMBERS if n not in self._policy.folders]
        return self._random.choice(free) if free else None

    def _path(self, number):
        return self.watched / str(number)

    def publish(self):
        if number := self._free():
            draft = self._draft(number)
            if self._random.random() < 0.5:
                draft.rename(self._path(number))
            else:
                self._path(number).symlink_to(draft)
        return number

    def half_copy(self):
        if number := self._free():
            shutil.copytree(
                self._draft(number), self._path(number), ignore=lambda *_: ["variables.index"]
            )
            self._policy.folders[number].flaw = "half"
        return number

    def finish_copy(self):
        folders = self._policy.folders
        if number := self._any(lambda n: folders[n].flaw == "half" and folders[n].is_readable):
            shutil.copy2(self._sources[number] / INDEX, self._path(number) / INDEX)
            folders[number].flaw = ""
        return number

    def corrupt(self):
        if number := self._any(lambda n: self._policy.folders[n].is_readable):
            name = self._random.choice(
                ["saved_model.pb", "variables/variables.data-00000-of-00001"]
            )
            (self._path(number) / name).write_bytes(b"\xff")
            self._policy.folders[number].flaw = "corrupt"
        return number

    def chmod(self):
        folders = self._policy.folders
        closed = self._any(lambda n: not folders[n].is_readable)
        if number := closed if closed and self._random.random() < 0.7 else self._any():
            folders[number].is_readable ^= True
            self._path(number).chmod(0o755 if folders[number].is_readable else 0)
        return number

    def remove(self):
        if number := self._any():
            if self._path(number).is_symlink():
                self._path(number).unlink()
            else:
                self._path(number).chmod(0o755)
                shutil.rmtree(self._path(number))
            del self._policy.folders[number]
        return number

    def relink(self):
        if number := self._any(lambda n: self._path(n).is_symlink()):
            (self.watched / "link").symlink_to(self._draft(number, self._sources[number]))
            (self.watched / "link").replace(self._path(number))
        return number
