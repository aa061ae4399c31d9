"""Which ops write state, and that only a caller's own calls do so."""

import ctypes
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gateway
from gateway import GatewayError, StatusCode, _native
from gateway._graph import effects
from gateway._graph.effects import Effect
from gateway._tf import protos, wheel
from gateway._tf.runtime import runtime
from support import packs
from support.models import model
from support.processes import python

pytestmark = pytest.mark.usefixtures("nothing_is_left")

# An op that can have an effect is a write unless effects.py lists it. These are meant to be writes.
WRITES = re.compile(
    "|".join(
        [
            r"(Resource)?(Sparse)?Apply\w+|Assign\w*|(Resource)?(CountUpTo|StridedSliceAssign)",
            r"(Resource)?Scatter\w+|Inplace\w+|LookupTable(Insert|Remove|Import)(V2)?",
            r"DestroyResourceOp|Rng\w*Skip|Stateful\w+|NegTrain|Skipgram|SdcaShrinkL1",
            r"Queue(Enqueue|Dequeue|Close)\w*|FakeQueue|Barrier(Insert|Take|Close)\w*",
            r"(Ordered)?Map(Stage|Unstage\w*|Clear)|Stage(Clear)?|Unstage|RecordInput",
            r"\w*Accumulator(Apply|Take|Set)\w+|Reader(Read|Reset|Restore)\w*",
            r"(Make|Deserialize)Iterator|(MultiDevice)?Iterator(GetNext\w*|Init|GetModelProto)",
            r"(Learned|ThreadUnsafe)UnigramCandidateSampler|\w+SparseToTensorsMap|\w+TensorsMap",
            r"(Get|Delete)Session\w+|BoostedTrees\w+|SimpleMLLoadModel\w+",
            # These keep or use state that lies outside the graph, or that nobody has looked into.
            r"\w*(Dataset(V\d)?|StatsAggregator\w*|ThreadPoolHandle)|(Eager)?PyFunc|RemoteCall",
            r"\w*(TPU|Collective|Nccl|Infeed|Outfeed|Rpc|Minibatch|DedupData)\w*|Send|Recv",
            r"_\w+|Xla\w+|Risc\w+|AllToAll|CrossReplicaSum|ConvertTo\w+|GlobalIterId|\w+XlaSplitND",
            r"DistributedSave|DTensor\w+|DumpTensor|FileSystemSetConfiguration|WorkerHeartbeat",
            r"CalibrationStatisticsSaver|UpdateTaskId\w+|DebugGradientRefIdentity",
        ]
    )
)


def registered_ops():
    class Buffer(ctypes.Structure):
        _fields_ = [("data", ctypes.c_void_p), ("length", ctypes.c_size_t)]

    runtime()
    listing = ctypes.CDLL(str(wheel.find().library)).TF_GetAllOpList
    listing.restype = ctypes.POINTER(Buffer)
    found = listing().contents
    return protos.message("OpList").FromString(ctypes.string_at(found.data, found.length)).op


def test_every_registered_op_is_classified():
    for name in "text/tokenizer", "text/sentencepiece", "forest/trees":
        gateway.load(model(name)).close()
    ops = {op.name: effects.of_op(op.name) for op in registered_ops()}
    writes = {name for name, effect in ops.items() if effect is Effect.WRITE}
    assert sorted(name for name in writes if not WRITES.fullmatch(name)) == []
    changing = re.compile(r"Assign|Apply|^(Resource)?Scatter(?!Nd$|NdNon)|Inplace|Enqueue|Insert")
    stateless = "TensorMapInsert", "InfeedEnqueue", "_"  # these are for TPUs, or give a new value
    missed = [name for name in ops.keys() - writes if changing.search(name)]
    assert [name for name in missed if not name.startswith(stateless)] == []
    assert len(ops) > 1400


@pytest.mark.parametrize(
    ("ops", "want"),
    [
        (["MatMul", "VariableV2", "ReadVariableOp", "RandomUniform", "CheckNumerics"], Effect.NONE),
        (["TensorArrayWriteV3", "StackPushV2", "InitializeTableV2"], Effect.TEMPORARY),
        (["PrintV2", "WriteFile", "SaveV2"], Effect.OUTPUT),
        (["Assign", "ScatterAdd", "CountUpTo", "ApplyAdam", "InplaceUpdate"], Effect.WRITE),
        (["ReaderReadV2", "Unstage", "MapStage", "AccumulatorTakeGradient"], Effect.WRITE),
    ],
)
def test_an_op_has_the_effect_that_its_kernel_has(ops, want):
    assert {effects.of_op(op) for op in ops} == {want}


def test_some_ops_write_only_a_resource_that_outlasts_the_call():
    for op, lasting, passing in [
        ("IteratorGetNext", "IteratorV2", "AnonymousIteratorV3"),
        ("LookupTableImportV2", "MutableHashTableV2", "HashTableV2"),
    ]:
        assert effects.of_ops([op, lasting])[op] is Effect.WRITE
        assert effects.of_ops([op, passing])[op] is Effect.TEMPORARY


def test_a_custom_op_that_takes_a_resource_counts_as_a_write():
    code = """
        import sys, gateway
        print(gateway.load(sys.argv[1], libraries=[sys.argv[2]])._plan.signatures[0].writes_state)
    """
    assert python(code, model("packed/look_up"), packs.cpp_library("look_up")).stdout == "True\n"


def test_each_kind_of_state_makes_its_signature_a_writer():
    with gateway.load(model("state/kinds")) as loaded:
        assert [each.key for each in loaded._plan.signatures if not each.writes_state] == ["reads"]


def test_a_run_by_names_is_a_write_only_if_it_reaches_a_writer():
    with gateway.load(model("state/reference")) as loaded:
        ref = loaded._versions.ref.id
        loaded.run(["total:0"])
        loaded.run(["y:0"], {"add:0": 5})
        assert _native.writes(ref) == {}
        loaded.run([], {"x:0": [1]}, targets=["y"])
        loaded(x=[1])
        assert _native.writes(ref) == {"add": 2}


@pytest.mark.parametrize(("warm_up", "want"), [(True, 0), ("read_only", 0), ("all", 1)])
def test_warm_up_writes_a_reference_variable_once_and_only_if_asked(warm_up, want):
    with gateway.load(model("state/reference"), warm_up=warm_up) as loaded:
        assert loaded(x=[0])["total"] == want


def test_an_unknown_kind_of_warm_up_is_refused():
    with pytest.raises(GatewayError, match='"read_only" or "all", not \'All\''):
        gateway.load(model("state/reference"), warm_up="All")


def test_an_op_that_works_in_place_leaves_the_callers_array_alone():
    memory = np.zeros(64, np.float32)
    x = memory[-memory.ctypes.data % 64 // 4 :][:32].reshape(2, 16)  # aligned, so it is not copied
    with gateway.load(model("state/in_place")) as loaded:
        assert [loaded(x=x)["y"][0, 0] for _ in range(3)] == [1, 1, 1]
    assert not memory.any()


def test_what_a_check_writes_is_undone_and_a_check_that_reads_costs_no_load(tmp_path):
    seen = []
    with gateway.load(model("state/reference"), check=lambda c: seen.append(c(x=[1000]))) as loaded:
        assert (loaded(x=[1])["total"], seen) == (1, [{"total": 1000}])

    def reads(candidate):
        seen.append(candidate._plan)
        candidate.signatures["read"]()

    with gateway.load(model("state/pair"), check=reads) as loaded:
        assert loaded._plan is seen[-1]


def test_signatures_with_a_batch_function_each_get_their_own_answers():
    with gateway.load(model("state/two_batch_functions")) as loaded, ThreadPoolExecutor(12) as pool:
        answers = pool.map(lambda key: loaded.signatures[key](x=[[1]])["y"].item(), "ab" * 100)
        assert list(answers) == [2, 3] * 100


def test_training_nodes_that_cannot_run_here_stop_only_the_runs_that_need_them():
    with gateway.load(model("state/training_nodes")) as loaded:
        assert loaded(x=[[1, 2]])["y"].tolist() == [[2, 4]]
        assert loaded.run(["after:0"], {"mean:0": 5}) == [6]
        with pytest.raises(GatewayError, match=r"calls tf\.py_function"):
            loaded.signatures["train"](x=[[1, 2]])
        for fetches, targets in (["after:0"], []), ([], ["shown"]):
            with pytest.raises(GatewayError, match="runs the op PyFunc, which has no kernel"):
                loaded.run(fetches, {"x:0": [[1, 2]]}, targets=targets)


def test_a_module_that_jax_compiled_for_cuda_alone_is_refused_at_load():
    with pytest.raises(GatewayError, match="compiled for CUDA alone") as caught:
        gateway.load(model("busy/cuda_module"))
    assert caught.value.code == StatusCode.UNIMPLEMENTED
