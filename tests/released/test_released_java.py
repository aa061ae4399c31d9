"""A Java program that was written or compiled for a release still compiles and links."""

import zipfile

from released import LAST, assert_kept, java_api
from support.paths import ROOT
from support.processes import run


def test_the_java_api_of_the_last_release_is_kept():
    now, recorded = java_api.of_checkout(ROOT), sorted(LAST.glob("java/*.txt"))
    assert recorded
    assert_kept([x for old in recorded for x in java_api.breaks(old.read_text(), now[old.stem])])


OLD = {
    "module-info": "module before { exports api; exports more; exports gone; }",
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
    "gone/Cart": "package gone; public final class Cart {}",
}
NEW = {
    "module-info": "module after { exports api; exports more; }",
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
    "gone/Cart": "package gone; public final class Cart {}",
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
    old, new = (java_api.listing(jar_of(x, tmp_path / str(id(x)))) for x in (OLD, NEW))
    assert [line.removesuffix(": no longer so") for line in java_api.breaks(old, new)] == [
        "api.Shop#count(): int",
        "api.Shop#names(): java.util.List<java.lang.String>",
        "api.Shop#open(): void",
        "api.Shop#sell(java.lang.String): void",
        "api.Shop$Size#LARGE: api.Shop$Size",
        "gone.Cart is a class",
        "gone.Cart#new()",
        "module before",
        "more.Listener requires []",
    ]
