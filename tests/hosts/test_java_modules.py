"""The core jar is a module: it runs from the module path, and from an image that jlink made."""

import shutil
import sys

import pytest

from gateway._java.environment import core_jar
from support import packs
from support.models import model
from support.processes import jdks, python, run

MODULE = "module app { requires savedmodel.gateway; opens tokenizer; }"
MAIN = """
package app;

import java.util.List;
import java.util.Map;
import savedmodel.gateway.*;

public class Main {
  public static void main(String[] arguments) {
    try (SavedModelBundle model = SavedModelBundle.load("classpath:tokenizer")) {
      RaggedTensor tokens = model.call(Map.of("text", List.of("a e"))).getRagged("output_0");
      System.out.println(tokens.toList() + " " + tokens.contentEquals(null));
    }
  }
}
"""
OUTPUT = ("[[[a], [[UNK]]]] false\n", "")
RUN = ["--enable-native-access=savedmodel.gateway,ALL-UNNAMED", "--module", "app/app.Main"]


def compile_module(folder, jdk, main, **options):
    """Compiles as a user does who has no JSpecify, with every warning as an error."""
    sources = {"module-info.java": MODULE, "Main.java": main}
    for name, text in sources.items():
        (folder / name).write_text(text)
    flags = ["-Xlint:all,-opens", "-Werror", "--module-path", core_jar(), "-d", "classes"]
    return run(jdks()[jdk].with_name("javac"), *flags, *sources, cwd=folder, **options)


def application(folder, jdk):
    """Returns the module path of a program that has the tokenizer among its resources."""
    compile_module(folder, jdk, MAIN)
    shutil.copytree(model("text/tokenizer"), folder / "classes/tokenizer")
    run(jdks()[jdk].with_name("jar"), "-cf", "app.jar", "-C", "classes", ".", cwd=folder)
    return f"{core_jar()}:{folder / 'app.jar'}"


def test_a_module_runs_a_model_that_it_holds_with_a_pack_beside_it(tmp_path):
    jdk = min(jdks())
    pack = shutil.copy(packs.tokenizer_pack(), tmp_path / "tokenizer-ops.jar")
    path = ["--module-path", f"{application(tmp_path, jdk)}:{pack}"]
    env = {"GATEWAY_PYTHON": packs.bare_python()}
    done = run(jdks()[jdk], *path, "--add-modules=tokenizer.ops", *RUN, env=env)
    assert (done.stdout, done.stderr) == OUTPUT


@pytest.mark.parametrize("jdk", jdks())
def test_an_image_of_only_the_required_modules_runs_it(tmp_path, jdk):
    path = ["--module-path", application(tmp_path, jdk)]
    run(jdks()[jdk].with_name("jlink"), *path, "--add-modules=app", "--output", tmp_path / "image")
    done = run(tmp_path / "image/bin/java", *RUN, env={"GATEWAY_PYTHON": sys.executable})
    assert (done.stdout, done.stderr) == OUTPUT


def test_the_internal_packages_are_out_of_reach(tmp_path):
    main = "package app; class Main { savedmodel.gateway.internal.host.Host host; }"
    done = compile_module(tmp_path, min(jdks()), main, check=False)
    assert "which does not export it" in done.stderr


def test_python_exports_a_model_to_a_core_that_is_on_the_module_path():
    code = """
        import sys, jpype, gateway
        gateway.jvm.start(options=[f"--module-path={sys.argv[1]}", "--add-modules=ALL-MODULE-PATH"])
        with gateway.jvm.export(gateway.load(sys.argv[2])) as model:
            y = model.call({"x": jpype.JArray(jpype.JFloat)([2])}).get("y")
            print(model.getClass().getModule().getName(), y.toList())
    """
    done = python(code, core_jar(), model("basic/half_plus_two"))
    assert done.stdout == "savedmodel.gateway [3.0]\n"
