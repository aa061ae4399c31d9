import gc
import os

import pytest
from hypothesis import settings

import gateway
from support.paths import BUILD

os.environ["GATEWAY_CACHE_DIR"] = str(BUILD / "cache")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# They run Gradle or Maven in the checkout, or share a Maven repository.
BUILDERS = {
    "java_hosts",
    "op_packs_java",
    "released_java",
    "runtime_cache",
    "spark",
    "stored_spark",
    "tfjava",
    "tfjava_builds",
    "tfjava_libraries",
}


@pytest.fixture
def nothing_is_left():
    gc.collect()
    before = gateway.stats()
    yield
    gc.collect()
    assert gateway.stats() == before


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Keeps each module, with its costly fixtures, in one process, and the builders in one."""
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            name = item.path.stem.removeprefix("test_")
            item.add_marker(pytest.mark.xdist_group("builders" if name in BUILDERS else name))
