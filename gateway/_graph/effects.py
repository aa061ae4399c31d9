"""Tells what running an op does beyond computing its outputs.

The op registry says which ops can have an effect: those that are stateful, or that take or give a
reference or a resource. Such an op counts as a write unless it is listed here as doing less.
"""

import enum
import re
from collections.abc import Iterable

from gateway._graph.uses import Use
from gateway._tf import dtypes
from gateway._tf.protos import Message
from gateway._tf.runtime import runtime


class Effect(enum.Enum):
    """Names the most that an op may do."""

    NONE = enum.auto()
    """It computes, reads state, or draws random numbers."""
    TEMPORARY = enum.auto()
    """It keeps tensors, but changes no later answer."""
    OUTPUT = enum.auto()
    """It prints, or writes a file."""
    WRITE = enum.auto()
    """It may change what later calls answer."""


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_READING = _any_of(
    # These make a handle, or pass one on.
    r"VarHandleOp|Variable(V2)?|(Anonymous)?(Mutable(Dense)?)?HashTable(OfTensors)?(V2)?",
    r"(Padding)?FIFOQueue(V2)?|(Priority|RandomShuffle)Queue(V2)?|Barrier|MutexV2",
    r"(Resource|Sparse)?ConditionalAccumulator|BoostedTrees\w+HandleOp|SummaryWriter",
    r"(FixedLengthRecord|Identity|LMDB|TextLine|TFRecord|WholeFile)Reader(V2)?",
    r"Ref(Enter|Exit|Identity|Merge|NextIteration|Select|Switch)",
    # These run functions, whose own nodes are looked at.
    r"StatefulPartitionedCall|If|Case|While|Xla(CallModule|If|Launch|While)",
    r"ReadVariableOp|ResourceGather(Nd)?|VarIsInitializedOp|IsVariableInitialized|VariableShape",
    r"DisableCopyOnRead|LookupTable(Find|Size|Export)(V2)?|Restore(Slice|V2)?|LoadAndRemapMatrix",
    r"Queue(Size|IsClosed)(V2)?|Barrier\w+Size|(Stage|(Ordered)?Map)(Peek|Size|IncompleteSize)",
    r"(Resource)?AccumulatorNumAccumulated|Reader(Num\w+|SerializeState(V2)?)",
    r"BoostedTrees(Predict|TrainingPredict|ExampleDebugOutputs|GetEnsembleStates)",
    r"BoostedTrees(SerializeEnsemble|\w+GetBucketBoundaries)|IsBoostedTrees\w+Initialized",
    r"Assert|CheckNumerics(V2)?|DeepCopy|Empty|GuaranteeConst|Timestamp|DeviceIndex|SyncDevice",
    r"StatelessRandomGetAlg|XlaDequantize",
    # These are writes only where the node has a seed.
    r"Random(Uniform(Int)?|StandardNormal|Shuffle|Crop|Gamma|Poisson(V2)?)|Multinomial",
    r"(Parameterized)?TruncatedNormal|NonDeterministicInts|SampleDistortedBoundingBox(V2)?",
    r"(All|FixedUnigram|LogUniform|Uniform)CandidateSampler|CudnnRNN\w*",
    # These are tensorflow-text's, and those of ydf-tf and TensorFlow Decision Forests.
    r"WordpieceTokenizeWithOffsets|Sentencepiece\w*Op",
    r"SimpleML(CreateModelResource|Inference\w*Op(WithHandle)?)",
)
_TEMPORARY = _any_of(
    r"TensorArray\w*|Stack(Push|Pop|Close)?(V2)?|(Destroy)?TemporaryVariable",
    r"MutexLock|ConsumeMutexLock|Dummy(IterationCounter|MemoryCache|SeedGenerator)",
    r"(Anonymous|Delete)(MemoryCache|(Random)?SeedGenerator)",
    r"(Anonymous|Delete)?(MultiDevice)?Iterator(V\d)?|(Experimental)?IteratorGetDevice",
    r"(MultiDevice)?Iterator(To|From)StringHandle(V2)?|SerializeIterator|OneShotIterator",
    r"(Tensor|TensorSlice|SparseTensorSlice|Range|List|Reduce|GroupByReducer)Dataset",
    r"(CSV|TextLine|TFRecord|FixedLengthRecord|MatchingFiles)Dataset(V2)?|DatasetToSingleElement",
    # A static table can be filled only once, and with the same contents.
    r"InitializeTable(FromTextFile|FromDataset)?(V2)?",
)
_OUTPUT = _any_of(
    r"WriteFile|Print(V2)?|Save(V2|Slices|Dataset(V2)?)?|MergeV2Checkpoints",
    r"(Experimental)?DatasetToTFRecord|DebugIdentityV\d|ImportEvent",
    r"Write\w*Summary|(Flush|Close)SummaryWriter|CreateSummary\w+Writer",
)
_IN_PLACE = _any_of(r"Inplace(Add|Sub|Update)")  # the registry does not say that they write

# An op on the left is a write only if the call also has a resource of the kind on the right.
_WRITES_IF = (
    (_any_of(r"LookupTableImport(V2)?"), _any_of(r"(Anonymous)?Mutable\w*HashTable\w*")),
    (
        _any_of(r"MakeIterator|IteratorGetNext\w*|DeserializeIterator"),
        _any_of(r"(OneShot|MultiDevice)?Iterator(V2|FromStringHandle(V2)?)?"),
    ),
)

_known: dict[str, Effect] = {}


def is_handle(argument: Message) -> bool:
    """Says whether an op's input or output is a reference or a resource."""
    return bool(argument.is_ref or argument.type == dtypes.RESOURCE_CODE)


def _classify(op: Message) -> Effect:
    has_handle = any(map(is_handle, (*op.input_arg, *op.output_arg)))
    if not (op.is_stateful or has_handle or _IN_PLACE.fullmatch(op.name)):
        return Effect.NONE
    listed = {Effect.NONE: _READING, Effect.TEMPORARY: _TEMPORARY, Effect.OUTPUT: _OUTPUT}
    return next((each for each, ops in listed.items() if ops.fullmatch(op.name)), Effect.WRITE)


def of_op(op: str) -> Effect:
    """Returns NONE for a name that is not registered, such as that of a function."""
    if op not in _known and runtime().has_op(op):
        _known[op] = _classify(runtime().definition(op))
    return _known.get(op, Effect.NONE)


def _needed_to_write(op: str) -> re.Pattern[str] | None:
    return next((resource for ops, resource in _WRITES_IF if ops.fullmatch(op)), None)


def always_writes(op: str) -> bool:
    return of_op(op) is Effect.WRITE and not _needed_to_write(op)


def of_ops(ops: Iterable[str]) -> dict[str, Effect]:
    """Returns the effect of each, in a call that runs just these ops."""
    found = {op: of_op(op) for op in ops}
    for op, effect in found.items():
        resource = _needed_to_write(op) if effect is Effect.WRITE else None
        if resource and not any(map(resource.fullmatch, found)):
            found[op] = Effect.TEMPORARY
    return found


def of_call(uses: set[Use]) -> set[Effect]:
    """Lists what a call may do. Each draw from a seeded random op changes the next."""
    found = set(of_ops({use.op for use in uses}).values()) - {Effect.NONE}
    return found | {Effect.WRITE} if any(use.seeded for use in uses) else found
