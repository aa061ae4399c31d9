"""A Java program that was written or compiled for a release still compiles and links."""

import zipfile

import pytest

from released import RELEASES, assert_kept, java_api
from support.processes import run

JARS = [jar for release in RELEASES for jar in sorted(release.glob("java/*.jar"))]


@pytest.mark.parametrize("jar", JARS, ids=lambda jar: f"{jar.parents[1].name}-{jar.stem}")
def test_the_java_api_of_a_release_is_kept(jar):
    assert_kept(jar.parents[1], java_api.breaks(jar, java_api.current(jar.stem)))


def test_a_class_that_leaves_the_core_is_found(tmp_path):
    core, smaller = java_api.current("core"), tmp_path / "core.jar"
    with zipfile.ZipFile(core.jar) as whole, zipfile.ZipFile(smaller, "w") as copy:
        for name in set(whole.namelist()) - {"savedmodel/gateway/Gateway.class"}:
            copy.writestr(name, whole.read(name))
    found = java_api.breaks(RELEASES[0] / "java/core.jar", core._replace(jar=smaller))
    assert "savedmodel.gateway.Gateway: CLASS_REMOVED (source and binary)" in found


OLD = {
    "module-info": "module before { exports api; exports more; }",
    "api/Shop": """
        package api;
        public class Shop {
          public int count() { return 0; }
          public void open() {}
          public java.util.List<String> names() { return null; }
          public void sell(String item) {}
          void hidden() {}
          public enum Size { SMALL, LARGE }
        }""",
    "api/internal/Till": "package api.internal; public class Till {}",
    "more/Listener": "package more; public interface Listener {}",
}
NEW = {
    "module-info": "module after { exports api; }",
    "api/Shop": """
        package api;
        public class Shop {
          public long count() { return 0; }
          public void open() throws java.io.IOException {}
          public java.util.List<Integer> names() { return null; }
          public void added() {}
          public enum Size { SMALL, MEDIUM }
        }""",
    "api/Added": "package api; public interface Added extends Runnable { void added(); }",
    "more/Listener": "package more; public interface Listener { void hear(); }",
}


def jar_of(sources, folder):
    files = [folder / f"{name}.java" for name in sources]
    for file, text in zip(files, sources.values(), strict=True):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    run("javac", "--release", "17", "-d", folder / "classes", *files)
    with zipfile.ZipFile(folder / "shop.jar", "w") as jar:
        for file in folder.glob("classes/**/*.class"):
            jar.write(file, file.relative_to(folder / "classes"))
    return folder / "shop.jar"


def test_each_kind_of_break_is_found_and_no_addition_or_internal_change(tmp_path):
    old = java_api.write_stubs(jar_of(OLD, tmp_path / "old"), tmp_path / "record.jar")
    found = java_api.breaks(old, java_api.Module(jar_of(NEW, tmp_path / "new"), ""))
    assert sorted(found) == [
        "api.Shop#count(): METHOD_RETURN_TYPE_CHANGED (source and binary)",
        "api.Shop#names(): METHOD_RETURN_TYPE_GENERICS_CHANGED (source)",
        "api.Shop#open(): METHOD_NOW_THROWS_CHECKED_EXCEPTION (source)",
        "api.Shop#sell(java.lang.String): METHOD_REMOVED (source and binary)",
        "api.Shop$Size#LARGE: FIELD_REMOVED (source and binary)",
        "module before: it is now named after",
        "module before: it no longer exports more",
        "more.Listener#hear(): METHOD_ADDED_TO_INTERFACE (source)",
    ]
