"""Describes a model, for `gateway inspect`. It reads the model, and does not load it."""

import contextlib
from collections.abc import Iterator, Sequence

from gateway._backends import settings
from gateway._errors import GatewayError
from gateway._graph import saved_model, signatures, tables
from gateway._graph.axes import verdict
from gateway._graph.saved_model import SavedModel
from gateway._graph.specs import SignaturePlan
from gateway._inspect import graph_report, placement
from gateway._load import custom_ops, planner
from gateway._load.options import Options
from gateway._ops import index, resolve
from gateway._sources import source
from gateway._tf.runtime import runtime


def _signatures(model: SavedModel, planned: Sequence[SignaturePlan]) -> Iterator[str]:
    verdicts = {each.key: verdict.of(model.graph, each) for each in planned}
    for key, signature in signatures.read_all(model).items():
        yield f"\nSignature {key}"
        yield from signature.lines()
        if key in verdicts:
            yield f"  rows   {verdicts[key]}"


def _planned(model: SavedModel, options: Options) -> tuple[Sequence[SignaturePlan], list[str]]:
    """Returns the signatures as a load would plan them, and the problems that it would meet."""
    try:
        custom_ops.provide(model, options)
        planned = planner.make_plan(model, runtime()).signatures
    except GatewayError as error:
        return (), [str(error)]
    return planned, [each.refusal for each in planned if each.refusal]


def _warnings(model: SavedModel) -> Iterator[str]:
    for key, initialisers in tables.initialised_in_calls(model).items():
        yield (
            f'\nWarning: signature "{key}" initialises a table again on every call '
            f"({', '.join(initialisers)}). Each call repeats work that belongs to the load, and "
            "the table keeps the contents of the first. Build the table outside the function, or "
            "export with gateway.export.save, which moves it out. In a TensorFlow Transform "
            "preprocessing_fn, use gateway.transform.lookup."
        )


def _custom_ops(model: SavedModel, built_in: set[str]) -> Iterator[str]:
    custom = sorted(model.graph.ops - built_in)
    yield "\nCustom ops" if custom else "\nNo custom ops"
    installed = index.installed(outside=model.source.folder)
    known = resolve.providers(custom, [*resolve.loaded(), *installed])
    for op in custom:
        yield f"  {op}: {known.get(op, 'not installed')}"


def _tuning(found: source.Source) -> Iterator[str]:
    try:
        yield from placement.describe(settings.read(found.folder, found.name))
    except GatewayError as error:
        yield f"\nProblem: {error}"


def _meta_graphs(found: source.Source, options: Options) -> list[SavedModel]:
    if options.tags:
        return [saved_model.read(found, options.tags)]
    return saved_model.read_all(found)


def _report(found: source.Source, options: Options) -> Iterator[str]:
    models = _meta_graphs(found, options)
    built_in = {op for model in models for op in model.graph.ops if runtime().has_op(op)}
    for library in options.libraries:
        resolve.load_library(library)
    for number, model in enumerate(models):
        version = model.meta.meta_info_def.tensorflow_version or "of unknown version"
        if number:
            yield ""
        origin = f"tags [{', '.join(model.tags)}], exported by TensorFlow {version}"
        if model.is_frozen:
            origin = f"a frozen graph of GraphDef version {model.graph.producer}"
        yield f"{model.title}, {origin}"
        if not model.signatures and not model.has_objects:
            with contextlib.suppress(GatewayError):  # the plan meets it again, and reports it
                custom_ops.provide(model, options)
            yield from graph_report.describe(model)
        planned, problems = _planned(model, options)
        yield from _signatures(model, planned)
        yield from _custom_ops(model, built_in)
        yield from _warnings(model)
        yield from (f"\nProblem: {problem}" for problem in problems)
    yield from _tuning(found)


def describe(path: str, options: Options) -> list[str]:
    with source.visited(path) as found:
        return list(_report(found, options))
