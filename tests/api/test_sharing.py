"""One session, held by Python and by a JVM that Python started."""

import pytest

from support.models import model
from support.processes import programs, python


@pytest.mark.parametrize("order", ["before", "after"])
def test_export_works_before_and_after_importing_tensorflow(order):
    code = """
        import sys, gateway, jpype
        if sys.argv[1] == "before":
            import tensorflow_text
        gateway.jvm.start()
        bundle = gateway.jvm.export(gateway.load(sys.argv[2]))
        import hashlib, tensorflow_text
        print(tensorflow_text.case_fold_utf8(["HeLLo"]).numpy(), hashlib.md5(b"").hexdigest()[:4])
        text = {"text": jpype.JArray(jpype.JString)(["A e"])}
        own = type(bundle).load(sys.argv[2])
        print(bundle.call(text).get(0).toList(), own.call(text).get(0).toList())
    """
    done = python(code, order, model("text/tokenizer"))
    assert done.stdout == "[b'hello'] d41d\n[[[a], [[UNK]]]] [[[a], [[UNK]]]]\n"


def test_a_model_stays_usable_until_both_sides_have_let_go():
    code = """
        import sys, time, gateway, jpype
        count = lambda bundle: bundle.call({}).get("count").toLongArray()[0]

        model = gateway.load(sys.argv[1])
        first, second = gateway.jvm.export(model), gateway.jvm.export(model)
        first.close()
        print(model()["count"], count(second))
        model.close()
        in_java = jpype.JClass("savedmodel.gateway.Gateway").stats().models()
        print(count(second), gateway.stats().models, in_java)
        del second
        while gateway.stats().models:
            jpype.JClass("java.lang.System").gc()
            time.sleep(0.01)
        try:
            gateway.jvm.export(model)
        except gateway.GatewayError as error:
            print(error, gateway.stats())
    """
    assert python(code, model("basic/counter")).stdout.splitlines() == [
        "1 2",
        "3 1 1",
        "The model is closed. Load it again to call it. Stats(models=0, handles=0, native_bytes=0)",
    ]


def test_java_calls_and_closes_while_python_holds_the_gil(tmp_path):
    code = """
        import ctypes, os, sys, gateway, jpype
        gateway.jvm.start([sys.argv[2]])
        os.mkfifo("go"), os.mkfifo("done")
        bundle = gateway.jvm.export(gateway.load(sys.argv[1]))
        jpype.JClass("WhileGilIsHeld").start(bundle, "go", "done")
        ctypes.PyDLL(None).system(b"echo > go; cat done")  # PyDLL keeps the GIL
    """
    done = python(code, model("basic/half_plus_two"), programs(), cwd=tmp_path, timeout=60)
    assert done.stdout == "[3.0] [4.0]"


def test_options_for_a_jvm_that_is_running_are_refused():
    code = "import gateway; gateway.jvm.start(); gateway.jvm.start(options=['-Xmx1g'])"
    assert (
        "A JVM is running already, so it cannot take options." in python(code, check=False).stderr
    )
