"""Lists the public API of the jars as text, with one line for each fact."""

from released import HERE
from support.paths import ROOT, locked
from support.processes import run


def listing(jar, classpath=""):
    command = "java", "-XX:TieredStopAtLevel=1", HERE / "ListApi.java", jar, classpath
    return run(*command).stdout


def of_checkout(checkout):
    """Returns the listing of each jar that users depend on, by its folder under java/."""
    scripts = sorted(checkout.glob("java/*/build.gradle"))
    names = [each.parent.name for each in scripts if "publishing.gradle" in each.read_text()]
    tasks = [f":gateway-{name}:apiClasspaths" for name in names]
    with locked("released"):
        run(ROOT / "gradle/run", "--quiet", *tasks, cwd=checkout, timeout=900)
    paths = {name: checkout / f"java/{name}/build/apiClasspaths.txt" for name in names}
    return {name: listing(*path.read_text().split("\n")) for name, path in paths.items()}


def breaks(old, new):
    return [f"{line}: no longer so" for line in old.splitlines() if line not in new.splitlines()]
