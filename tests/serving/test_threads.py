"""Which thread a call runs on. The core's own tests cover how timing chooses."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gateway
from gateway._load.loader import _plan
from gateway._load.options import Options
from gateway._load.warmup import FILE, messages
from gateway._sources import source
from gateway._tf import records
from support.models import model
from support.op_libraries import op_library
from support.processes import python

THREAD_ID = """
meta_graphs {
  meta_info_def { tags: "serve" }
  graph_def {
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } } }
    node { name: "y" op: "AddThreadId" input: "x" }
  }
  signature_def { key: "serving_default" value {
    inputs { key: "x" value { name: "x:0" dtype: DT_INT32 } }
    outputs { key: "y" value { name: "y:0" dtype: DT_INT32 } }
  } }
}
"""


def test_an_explicit_setting_or_a_deadline_decides_and_otherwise_both_are_tried(tmp_path):
    code = """
        import sys, threading, gateway

        def calls_on_this_thread(signature):
            return sum(signature(x=0)["y"] == threading.get_native_id() for _ in range(16))

        def main():
            for run_on in ("caller", "pool", "auto"):
                model = gateway.load(sys.argv[1], libraries=sys.argv[2], run_on=run_on)
                signature = model.signatures["serving_default"]
                print(*map(calls_on_this_thread, [signature, signature.with_timeout(60)]))

        threading.Thread(target=main).start()
    """
    (tmp_path / "saved_model.pbtxt").write_text(THREAD_ID)
    assert python(code, tmp_path, op_library("thread_id")).stdout == "16 0\n0 0\n8 0\n"


def test_warm_up_settles_the_choice_before_the_first_real_call(tmp_path):
    log = messages.prediction_log()()
    log.predict_log.request.inputs["x"].dtype = 3  # an int32 zero
    (tmp_path / "saved_model.pbtxt").write_text(THREAD_ID)
    (tmp_path / FILE).parent.mkdir()
    records.write(tmp_path / FILE, [log.SerializeToString()])
    code = """
        import sys, threading, gateway, numpy

        model = gateway.load(sys.argv[1], libraries=sys.argv[2])
        print(sum(model(x=0)["y"] == threading.get_native_id() for _ in range(16)))
    """
    assert python(code, tmp_path, op_library("thread_id")).stdout in ("16\n", "0\n")


def test_no_call_runs_twice_while_the_threads_are_compared():
    with gateway.load(model("basic/counter")) as loaded:
        assert [loaded()["count"] for _ in range(100)] == list(range(1, 101))


def planned(name, field, **options):
    with source.opened(model(name)) as found:
        plan, *_ = _plan(found, Options(**options))
        return {s.key: getattr(s, field) for s in plan.signatures}


def test_loops_datasets_and_xla_stay_on_the_pool():
    assert planned("text/tokenizer", "run_on") == {"serving_default": "auto"}
    assert planned("basic/loop", "run_on") == {"entered": "auto", "serving_default": "pool"}
    assert planned("basic/dataset", "run_on") == {"serving_default": "pool"}
    assert planned("basic/compiled", "run_on") == {"serving_default": "pool"}
    assert planned("basic/dataset", "run_on", run_on="caller") == {"serving_default": "caller"}


def test_a_module_that_jax_would_export_is_treated_as_other_xla():
    assert planned("busy/xla_module", "run_on") == {"serving_default": "pool"}
    with gateway.load(model("busy/xla_module")) as loaded:
        assert loaded(x=[1, 2])["y"].tolist() == [2, 4]


def test_only_a_signature_that_writes_state_may_keep_its_inputs():
    assert planned("basic/training", "keeps_inputs") == {"predict": False, "train": True}
    assert planned("basic/mutable_table", "keeps_inputs") == {"put": True, "serving_default": False}


def test_only_a_signature_without_side_effects_is_repeated_in_warm_up():
    assert planned("basic/training", "repeatable") == {"predict": True, "train": False}
    assert planned("serving/random", "repeatable") == {"serving_default": True}
    assert planned("serving/random", "keeps_inputs") == {"serving_default": False}


def test_an_unknown_setting_or_option_is_refused():
    with pytest.raises(gateway.GatewayError, match='"auto", "caller" or "pool", not \'mine\''):
        gateway.load(model("basic/counter"), run_on="mine")
    with pytest.raises(TypeError, match=r"no option 'warmup'. The options are: .*warm_up"):
        gateway.load(model("basic/counter"), warmup=False)


def test_a_callers_floating_point_modes_neither_change_an_answer_nor_are_changed():
    code = """
        import ctypes, sys, numpy as np, gateway
        libm, upward = ctypes.CDLL("libm.so.6"), 0x800
        plus_one = gateway.load(sys.argv[1], run_on="caller").signatures["plus_one"]
        small, subnormal = np.float32([1e-10]), np.float32([1e-40])
        plus_one(x=small)  # the first call has a thread of its own, to be interruptible
        libm.fesetround(upward)
        answers = {plus_one(x=small)["y"][0] == 1 for _ in range(4)}
        print(*answers, (small + 1)[0] > 1, (subnormal * 1)[0] > 0)
    """
    assert python(code, model("basic/rounding")).stdout == "True True True\n"


@pytest.mark.parametrize("run_on", ["auto", "caller"])
def test_a_seeded_op_beside_a_loop_has_one_sequence_for_every_kind_of_call(run_on):
    folder = model("basic/seeded_loop")
    with gateway.load(folder, run_on=run_on) as loaded, ThreadPoolExecutor(1) as other:
        timed = loaded.signatures["serving_default"].with_timeout(60)
        calls = [
            lambda: loaded(a_b=0),
            lambda: loaded(**{"a-b": 0}),
            lambda: timed(a_b=0),
            lambda: other.submit(loaded, a_b=0).result(),
        ]
        assert [call()["y"] for call in 2 * calls] == np.load(folder / "draws.npy").tolist()
