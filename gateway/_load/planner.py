"""Makes the load plan for a parsed model whose ops are registered."""

from collections import Counter
from collections.abc import Iterable
from typing import get_args

from gateway import _log
from gateway._errors import GatewayError, StatusCode
from gateway._graph import (
    effects,
    empty,
    files,
    functions,
    marks,
    runnable,
    signatures,
    traits,
    work,
)
from gateway._graph.effects import Effect
from gateway._graph.graph import node_name
from gateway._graph.saved_model import SavedModel, reporting_damage
from gateway._graph.signatures import Signature
from gateway._graph.specs import RunOn, SignaturePlan, default_index
from gateway._graph.uses import Use, Uses
from gateway._load import repairs
from gateway._load.plan import Plan
from gateway._tf import kernel_caches, processors, session_config
from gateway._tf.protos import Message
from gateway._tf.runtime import Runtime


def _run_on(asked: RunOn, config: Message) -> RunOn:
    """Applies the config to what was asked. "auto" is left for each signature's nodes to settle."""
    if asked not in get_args(RunOn):
        raise GatewayError(f'run_on is "auto", "caller" or "pool", not {asked!r}.')
    if asked != "auto":
        return asked
    if session_config.wants_caller_thread(config):
        return "caller"
    return "pool" if session_config.needs_pool(config) else "auto"


def _empty_table(model: SavedModel, read: Signature, uses: set[Use]) -> str:
    """Says why every call would find a table empty, as the rest of a sentence, or returns ""."""
    if model.has_objects or not all(use.certain for use in uses if "Table" in use.op):
        return ""
    found = empty.needed_by(model, read.roots, read.feeds)
    return next((each.said for each in found if not each.can_be_filled), "")


def _signature(
    model: SavedModel, key: str, read: Signature, uses: set[Use], runtime: Runtime, run_on: RunOn
) -> SignaturePlan:
    obstacle = runnable.obstacle(uses, runtime) or _empty_table(model, read, uses)
    does = effects.of_call(uses)
    return SignaturePlan(
        key=key,
        inputs=read.inputs,
        outputs=read.outputs,
        targets=read.targets,
        spellings=read.spellings,
        run_on="pool" if run_on == "auto" and traits.needs_pool(uses) else run_on,
        keeps_inputs=bool(does),
        reaches_out=Effect.OUTPUT in does,
        writes_state=Effect.WRITE in does,
        loops=traits.has_pool_op(use.op for use in uses),
        waits=traits.waits(uses),
        time_varies=traits.needs_pool(uses) or work.depends_on_values(model.graph, read, uses),
        refusal=obstacle and f'{model.title} cannot run its signature "{key}": it {obstacle}',
    )


def _refuse_without_signature(model: SavedModel) -> None:
    """A TensorFlow 1 graph can be run by its names. A TensorFlow 2 export has nothing to name."""
    if model.signatures or not model.meta.object_graph_def.nodes:
        return
    names = [".".join(path) for path in functions.paths(model)]
    if names:
        cure = (
            f"Its functions are: {', '.join(names)}. Write a copy that has a signature for each:\n"
            "  gateway sign MODEL OUT"
        )
    else:
        cure = (
            "It has no function either. Export it with one:\n"
            "  gateway.export.save(model, path, input_signature=...)"
        )
    raise GatewayError(f"{model.title} has no signature. {cure}", StatusCode.FAILED_PRECONDITION)


def _refuse_if_empty(model: SavedModel) -> None:
    """Refuses a frozen graph that would answer wrongly or not at all, and else only warns."""
    if not model.is_frozen or not empty.needed_by(model, list(model.graph.nodes)):
        return
    from gateway._graph import suggestions  # a plain load need not wait for it

    outputs = suggestions.outputs(model.graph)
    lookups = (name for name, node in model.graph.nodes.items() if "TableFind" in node.op)
    found = empty.needed_by(model, [*outputs, *lookups])
    lost = [each for each in found if not each.can_be_filled]
    affected = model.graph.descendants(each.node for each in lost)
    for each in lost:
        if each.refuses_graph or affected.issuperset(map(node_name, outputs)):
            raise GatewayError(
                f"{model.title} {each.said} To use only tensors that do not need it, name them:\n"
                "  gateway sign MODEL OUT --output TENSOR",
                StatusCode.FAILED_PRECONDITION,
            )
    for each in found:
        _log.log("WARNING", f"{model.title} {each.said}")


def _refuse_if_unusable(planned: tuple[SignaturePlan, ...]) -> None:
    """A model whose main signature works still loads, and refuses calls to the others."""
    default = default_index([signature.key for signature in planned])
    needed = planned if default < 0 else planned[default : default + 1]
    if needed and all(signature.refusal for signature in needed):
        raise GatewayError(needed[0].refusal, StatusCode.UNIMPLEMENTED)


def _primitives(model: SavedModel, read: Iterable[Signature]) -> int:
    graph = model.graph
    roots = [root for each in read for root in each.roots]
    ops = Counter(node.op for node in graph.all_under(roots or graph.nodes))
    return kernel_caches.for_each_thread(ops)


def make_plan(
    model: SavedModel, runtime: Runtime, asked: session_config.Config = b"", run_on: RunOn = "auto"
) -> Plan:
    """Returns the plan. Repairs edit the parsed graph, so this is done to a model only once."""
    config = session_config.parse(asked)
    run_on = _run_on(run_on, config)
    _refuse_without_signature(model)
    with reporting_damage(model):
        read = signatures.read_all(model)
        files.check(model, read)
        _refuse_if_empty(model)
        draft = repairs.apply(model, read)
        uses = Uses(model.graph)
        planned = tuple(
            _signature(model, key, each, uses.of(each.roots, each.feeds), runtime, run_on)
            for key, each in draft.signatures.items()
        )
        _refuse_if_unusable(planned)
        marked = marks.find(model, uses)
        repaired = repairs.finish(draft, compiles=bool(marked.compilers))
    if draft.inlines_functions:
        config.graph_options.optimizer_options.do_function_inlining = True
    needs_pool = traits.has_pool_op(model.graph.ops) or marked.compilers
    variables = model.checkpoint.parent.glob("variables.data-*")
    return Plan(
        name=model.source.name,
        directory=str(model.source.folder),
        tags=model.tags,
        config=session_config.for_session(config, has_gpu=runtime.has_gpu),
        caller_thread_options=session_config.caller_thread_options(config),
        signatures=planned,
        run_on="pool" if run_on == "auto" and needs_pool else run_on,
        pool_is_asked=run_on == "pool",
        graph=repaired.graph,
        actions=repaired.actions,
        size=model.graph_bytes + sum(path.stat().st_size for path in variables),
        scratch=str(model.source.scratch or ""),
        version=model.source.version,
        width=max(processors.count(), 2),  # so that one endless call does not stop the rest
        allows_new_nodes=not config.experimental.optimize_for_static_graph,
        timeout_ms=max(config.operation_timeout_in_ms, 0),
        writers=marked.writers,
        savers=marked.savers,
        compilers=marked.compilers,
        free_code=repaired.free_code,
        primitives=_primitives(model, draft.signatures.values()) if runtime.uses_onednn else 0,
    )
