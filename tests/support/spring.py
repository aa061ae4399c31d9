"""Makes executable jars with Spring Boot's loaders, in which other jars are nested."""

from pathlib import Path

from support import environments, gradle, packs
from support.processes import programs

VERSION = "3.5.6"
LOADERS = ("spring-boot-loader", "spring-boot-loader-classic")
_FETCH = """
repositories { mavenCentral() }
configurations { loaders { transitive = false } }
dependencies { %s }
tasks.register('loaders', Copy) { from configurations.loaders; into 'loaders' }
"""


def _fetch(folder):
    wanted = (f"loaders 'org.springframework.boot:{name}:{VERSION}'" for name in LOADERS)
    folder.mkdir()
    gradle.build(folder, _FETCH % "; ".join(wanted), "loaders")


def application(path, loader, main, *jars):
    folder = environments.downloaded(f"spring-boot-loaders-{VERSION}", _fetch) / "loaders"
    files = packs.entries(folder / f"{loader}-{VERSION}.jar") | {
        "META-INF/MANIFEST.MF": "Main-Class: org.springframework.boot.loader.launch.JarLauncher\n"
        f"Start-Class: {main}\n",
        "BOOT-INF/classes/": "",
        f"BOOT-INF/classes/{main}.class": (programs() / f"{main}.class").read_bytes(),
    }
    nested = {f"BOOT-INF/lib/{n}.jar": Path(jar).read_bytes() for n, jar in enumerate(jars)}
    return packs.write_jar(path, files | nested)
