"""A user's program in either language, which a test tells what to load."""

import shutil
import subprocess
import sys
from pathlib import Path

from support.models import model
from support.processes import environment, java_command, programs
from support.waiting import until

DATA = "variables.data-00000-of-00001"


def scaled(folder, factor, padding=0):
    """A model that multiplies by that factor, which it reads from an asset."""
    shutil.copytree(model("serving/scaled"), folder)
    (folder / "assets/factor.txt").write_text(f"{factor}\n")
    if padding:
        (folder / "assets/padding").write_bytes(bytes(padding))
    return folder


def packed(folder, kind="gztar"):
    return Path(shutil.make_archive(folder, kind, folder)).read_bytes()


class Client:
    def __init__(self, language, home, env=None, classpath=(), flags=(), before=()):
        self.language, self.cache, self.temporary = language, home / "cache", home / "tmp"
        self.temporary.mkdir(parents=True, exist_ok=True)
        self._errors = home / "stderr"
        command = [sys.executable, "-P", Path(__file__).with_name("client.py")]
        if language == "java":
            flags = [*flags, f"-Djava.io.tmpdir={self.temporary}", "-XX:TieredStopAtLevel=1"]
            command = java_command("Stores", classpath=[programs(), *classpath], flags=flags)
        own = {"GATEWAY_CACHE_DIR": self.cache, "TMPDIR": self.temporary, "LC_ALL": "C.UTF-8"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with self._errors.open("a") as errors:
            self.process = subprocess.Popen(
                [*before, *command], env=environment(**own | (env or {})), stderr=errors, **pipes
            )

    def send(self, *words):
        print(*words, sep="\t", file=self.process.stdin, flush=True)

    def ask(self, *words):
        self.send(*words)
        line = self.process.stdout.readline()
        assert line, self.errors
        return line.strip()

    def load(self, url, timeout=120):
        """Returns "VERSION ANSWER", or the error's code and message."""
        said = self.ask("load", url, timeout)
        self.ask("close")
        return said

    def watch(self, url, timeout=120):
        return self.ask("watch", url, timeout)

    def await_answer(self, wanted):
        until(lambda: self.ask("call") == wanted)

    def await_polls(self, count):
        reads = set()
        until(lambda: reads.add(self.ask("read")) or len(reads) > count)

    @property
    def errors(self):
        return self._errors.read_text()

    def cached(self):
        return [path for path in self.cache.glob("received-*/*") if path.is_file()]

    def leftovers(self):
        return [*self.cache.glob("received-*/.gateway*"), *self.temporary.glob("gateway-tmp-*")]

    def close(self):
        """It must end although a request hangs."""
        self.process.communicate(timeout=60)
