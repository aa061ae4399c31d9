"""The README's and the manual's examples, on a wheel built and installed as a user would."""

import re
import shutil
import sys

import pytest

from support import environments, packs, pages
from support.models import model
from support.paths import ROOT
from support.processes import jdks, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The other pages' examples are run by the tests of their subjects.
RUN_HERE = ["../README.md", "api.md", "command-line.md", "hosts.md", "serving.md"]
RUN_HERE += ["profiling.md", "rollouts.md", "rows.md"]
IN_THE_WHEEL = ["pyproject.toml", "gateway", "native", "java/core/src/main", "java/launcher"]
AROUND = """
import java.util.*;
import savedmodel.gateway.*;
public class Readme { public static void main(String[] args) { %s } }
"""


def examples(language):
    return [
        pytest.param(code, id=f"{page}-{number}")
        for page in RUN_HERE
        for number, code in enumerate(pages.examples(page, language))
    ]


def tracked(*paths):
    options = "-z", "--cached", "--others", "--exclude-standard"
    listed = run("git", "ls-files", *options, *paths, cwd=ROOT).stdout.split("\0")
    return [name for name in listed if (ROOT / name).is_file()]


def build_from_a_git_url(folder):
    source = folder / "source"
    for name in tracked():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)
    for step in ["init"], ["add", "."], ["commit", "--message=all"]:
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *step, cwd=source)
    pip = sys.executable, "-m", "pip", "wheel", "--no-deps"
    run(*pip, f"git+{source.as_uri()}", cwd=folder, timeout=900)
    shutil.rmtree(source)


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """Runs a command line in a folder with models, where the package came from a git URL."""
    folder = tmp_path_factory.mktemp("user")
    sources = [ROOT / name for name in tracked(*IN_THE_WHEEL)]
    (wheel,) = packs.cached("wheel", sources, build_from_a_git_url).glob("*.whl")
    python = environments.linked(folder / "env", without=environments.GATEWAY)
    run(python, "-m", "pip", "install", wheel, cwd=folder)
    shutil.copytree(ROOT / "examples/tokenizer", folder / "examples/tokenizer")
    for name in "tokenizer", "models/1", "models/2":
        shutil.copytree(model("text/tokenizer"), folder / name)
    shutil.copytree(model("formats/examples"), folder / "half_plus_two")
    path = f"{python.parent}:{next(iter(jdks().values())).parent}:/usr/bin:/bin"
    env = {"PATH": path}
    if next(iter(jdks())) >= 24:
        env["JDK_JAVA_OPTIONS"] = "--enable-native-access=ALL-UNNAMED"

    def command(line, given=""):
        return run("bash", "-eo", "pipefail", "-c", line, input=given, cwd=folder, env=env).stdout

    assert command("gateway classpath").startswith(str(folder / "env"))
    assert sys.prefix not in command("python -c 'import gateway; print(gateway.__file__)'")
    return command


def test_the_readmes_first_commands(shell):
    install, *rest = pages.example("../README.md", "sh").splitlines()
    assert install == 'pip install ".[text]"'  # the fixture's step
    assert shell("\n".join(["rm -r tokenizer", *rest])) == "[[[a], [b], [c], [d], [[UNK]]]]\n"


@pytest.mark.parametrize("code", examples("python"))
def test_python(shell, code):
    assert shell("python - 2>&1", code) == pages.promised(code)


def test_the_comparison_with_python(shell):
    code = pages.example("same-answer.md", "python")
    assert shell("python -", code) == pages.promised(code)  # importing TensorFlow writes to stderr


@pytest.mark.parametrize("code", examples("java"))
def test_java(shell, code):
    program = code if "public class" in code else AROUND % code
    line = 'cat > Example.java; java -cp "$(gateway classpath)" Example.java'
    assert shell(line, program) == pages.promised(code)


@pytest.mark.parametrize("session", examples("console"))
def test_command_line(shell, session):
    commands = re.findall(r"^\$ (.*\n)", session, re.MULTILINE)
    assert shell("".join(commands)) == re.sub(r"^\$ .*\n", "", session, flags=re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
