"""What an operator may do to versions in a store, where each file comes and goes on its own."""

import itertools

from rollouts.plain import Folder
from rollouts.steps import INDEX, Steps
from support.stores import S3

FACTOR = "assets/factor.txt"


class StoreSteps(Steps):
    def __init__(self, port, models, policy, random):
        self._bucket, self._key = S3(port), "watched"
        self.watched = self._bucket.url(self._key)
        self._models, self._policy, self._random = models, policy, random
        self._serials, self._sources, self._names = itertools.count(), {}, {}

    def _put(self, number, name, content):
        self._names.setdefault(number, set()).add(name)
        self._bucket.put(f"{self._key}/{number}/{name}", content)

    def _upload(self, without):
        if number := self._free():
            source = self._sources[number] = self._random.choice(self._models)
            serial = next(self._serials)
            paths = (path for path in sorted(source.rglob("*")) if path.is_file())
            files = {str(path.relative_to(source)): path.read_bytes() for path in paths}
            files[FACTOR] = f"{number}{serial:04}".encode()
            for name in self._random.sample(list(files), len(files)):
                if name != without:
                    self._put(number, name, files[name])
            self._policy.folders[number] = Folder(number * 10_000 + serial, "half" * bool(without))
        return number

    def publish(self):
        return self._upload(None)

    def half_copy(self):
        return self._upload(INDEX)

    def finish_copy(self):
        if number := self._any(lambda n: self._policy.folders[n].flaw == "half"):
            self._put(number, INDEX, (self._sources[number] / INDEX).read_bytes())
            self._policy.folders[number].flaw = ""
        return number

    def corrupt(self):
        if number := self._any():
            names = "saved_model.pb", "variables/variables.data-00000-of-00001"
            self._put(number, self._random.choice(names), b"\xff%d" % next(self._serials))
            self._policy.folders[number].flaw = "corrupt"
        return number

    def remove(self):
        if number := self._any():
            names = sorted(self._names.pop(number))
            for name in self._random.sample(names, len(names)):
                self._bucket.remove(f"{self._key}/{number}/{name}")
            del self._policy.folders[number]
        return number

    def relink(self):
        """Overwrites a version, as a store has no links."""
        if number := self._any(lambda n: not self._policy.folders[n].flaw):
            self._put(number, FACTOR, f"{number}{(serial := next(self._serials)):04}".encode())
            self._policy.folders[number].factor = number * 10_000 + serial
        return number

    def chmod(self):
        return None
