"""`gateway ops new`, from the command to a call from each language."""

import sys

import pytest

from support import packs, pages
from support.paths import ROOT
from support.processes import gateway, java, python, run

PROGRAM = """
import com.example.ops.MyScaleOps;
import java.util.Map;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.Tensor;

public class Scale {
  public static void main(String[] args) {
    %s
    System.out.println(y.toList());
    var triple = new MyScaleOps.MyScaleOptions().factor(3);
    System.out.println(MyScaleOps.myScale(Tensor.of(new double[] {0.5}), triple).toList());
    try (SavedModelBundle model = SavedModelBundle.load(args[0])) {
      System.out.println(model.call(Map.of("x", new float[] {1, 2})).get("y").toList());
    }
  }
}
"""
EXPORT = """
    import sys, tensorflow as tf
    from my_scale import my_scale

    module = tf.Module()
    module.f = tf.function(lambda x: {"y": my_scale(x, factor=5.0)}, [tf.TensorSpec([None])])
    tf.saved_model.save(module, sys.argv[1], signatures=module.f)
"""


@pytest.fixture(scope="module")
def project():
    def make(folder):
        gateway("ops", "new", "my-scale", cwd=folder)
        (folder / "my-scale/LICENSE").write_text("mine")
        run(sys.executable, "package.py", cwd=folder / "my-scale", timeout=900)
        (wheel,) = folder.glob("my-scale/dist/*.whl")
        pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps"]
        run(*pip, "--target", folder / "site", wheel)
        python(EXPORT, folder / "model", env={"PYTHONPATH": folder / "site"})

    sources = [*ROOT.glob("gateway/_pack/template/**/*.in"), *ROOT.glob("gateway/_codegen/*.py")]
    return packs.cached("template", [__file__, *sorted(sources), *packs.WRITER], make)


@pytest.mark.long
def test_its_own_tests_pass(project):
    done = run(sys.executable, "-m", "unittest", "discover", "tests", cwd=project / "my-scale")
    assert "Ran 5 tests" in done.stderr


@pytest.mark.long
def test_python_calls_the_op_through_the_wheel_and_through_the_pack(project):
    code = """
        import sys, gateway
        print(gateway.load(sys.argv[1], op_packs=sys.argv[2:])(x=[1, 2])["y"].tolist())
    """
    jar, model = project / "my-scale/dist/my-scale-0.1.0.jar", project / "model"
    assert python(code, model, env={"PYTHONPATH": project / "site"}).stdout == "[5.0, 10.0]\n"
    assert python(code, model, jar).stdout == "[5.0, 10.0]\n"
    assert b"mine" in packs.entries(jar).values()


@pytest.mark.long
def test_java_calls_the_op_through_its_wrapper_and_in_a_model(project, tmp_path):
    dist = project / "my-scale/dist"
    example = (project / "my-scale/README.md").read_text().split("```")[1].removeprefix("java")
    classes = pages.compiled(tmp_path, PROGRAM % example, [dist / "java"])
    done = java("Scale", project / "model", classpath=[classes, dist / "my-scale-0.1.0.jar"])
    assert (done.stdout.splitlines(), done.stderr) == (["[2.0, 4.0]", "[1.5]", "[5.0, 10.0]"], "")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ('../a"b', "cannot name an op project"),
        ("class", "already means something in Python"),
        ("json", "already means something in Python"),
        ("mat-mul", "already has an op named MatMul"),
        ("taken", "exists already"),
    ],
)
def test_a_name_that_would_not_work_is_refused(name, words, tmp_path):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/README.md").write_text("mine")
    done = gateway("ops", "new", name, cwd=tmp_path, check=False)
    assert done.returncode == 1
    assert words in done.stderr
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]
