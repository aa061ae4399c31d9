"""Each op of the row backend, and what it must refuse, against TensorFlow's Python."""

import pytest

from gateway._backends import settings
from gateway._backends.rows import steps
from support import processes, tuning

pytestmark = pytest.mark.usefixtures("nothing_is_left")

MODEL = "rows/steps"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    calls, outcomes = tuning.recorded(MODEL)
    requests = [tuning.request(calls["many"], key) for key, name in outcomes if name == "usual"]
    return tuning.force(MODEL, tmp_path_factory.mktemp("rows"), requests, "rows")


def test_every_op_is_tested_and_a_part_that_mixes_rows_is_refused(folder):
    signatures = settings.read(folder, "").signatures
    (cut,) = signatures["all"].partitions
    # The masks of test_loops.py need SelectV2.
    assert (set(cut.ops), signatures["all"].kept) == (steps.OPS - {"SelectV2"}, ())
    assert all(each.partitions for each in signatures.values())
    by_rows = {key for key, each in signatures.items() if each.step_at(1).backend == "rows"}
    assert by_rows == {"all", "hidden", "score"}
    assert (
        "  The row backend runs partition 1: MatMul" in processes.gateway("inspect", folder).stdout
    )


def test_every_answer_is_pythons(folder):
    calls, outcomes = tuning.recorded(MODEL)
    with tuning.load(folder) as loaded:
        wrong = [
            (key, name, differs)
            for (key, name), want in outcomes.items()
            if (differs := tuning.differences(loaded.signatures[key], calls[name], want))
        ]
    assert wrong == []


def test_it_declines_empty_batches_huge_values_and_an_overflow_on_the_way(folder):
    calls, _ = tuning.recorded(MODEL)
    with tuning.load(folder) as loaded:

        def declined(key):
            signature = loaded.signatures[key]
            return {n for n, x in calls.items() if not tuning.answered(loaded, signature, **x)}

        assert declined("score") == {"none", "nan", "inf", "1e+30"}
        assert declined("hidden") == declined("all") == {*declined("score"), str(1e11)}


def test_it_needs_no_openvino(folder):
    code = """
        import sys, gateway
        gateway.load(sys.argv[1]).signatures["score"](x=[[0] * 11])
        print("openvino" in open("/proc/self/maps").read())
    """
    done = processes.python(code, folder)
    assert (done.stdout, done.stderr) == ("False\n", "")
