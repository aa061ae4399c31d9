"""Says why ops are missing, and what to install."""

from collections.abc import Collection, Sequence

from gateway._files import places
from gateway._ops import distributions, elf
from gateway._ops.index import Library
from gateway._tf import wheel

_TEXT_OPS = """
    BoiseTagsToOffsets CaseFoldUTF8 ConstrainedSequence FastBertNormalize
    FastWordpieceTokenizeWithOffsets FindSourceOffsets MaxSpanningTree NormalizeUTF8
    NormalizeUTF8WithOffsetsMap OffsetsToBoiseTags PhraseTokenize RegexSplitWithOffsets RougeL
    SentenceFragments SentenceFragmentsV2 SplitMergeTokenizeWithOffsets TokenizerFromLogits
    UnicodeScriptTokenizeWithOffsets WhitespaceTokenizeWithOffsets WordpieceTokenizeWithOffsets
"""

# Each entry holds the beginnings of op names. It is only for advice, as probing finds libraries.
_PACKAGES = {
    "tensorflow-text": ("TFText>", "Sentencepiece", *_TEXT_OPS.split()),
    "ydf-tf": ("SimpleML",),
    "tensorflow-io": ("IO>",),
    "scann": ("Scann>",),
    "tensorflow-recommenders-addons": ("TFRA>",),
}
_NUMBERED_LIKE_TENSORFLOW = ("tensorflow-text", "ydf-tf")

_REPACK = "give the model to `gateway runtime pack --model` or `gateway ops pack --model`."

# A library's symbols name the Abseil release that its TensorFlow was built with.
_RELEASES_BY_ABSEIL = {"20230802": "2.18 or near it", "20250814": "2.21"}


def package_of(op: str) -> str | None:
    return next((name for name, starts in _PACKAGES.items() if op.startswith(starts)), None)


def _install(package: str) -> str:
    release = wheel.find().release
    if places.given.runtime:
        if package in _NUMBERED_LIKE_TENSORFLOW:
            return (
                f"Add the dependency savedmodel.gateway:gateway-ops-{package}, of release "
                f"{release}, or {_REPACK}"
            )
        return f"Where that is installed, {_REPACK}"
    wanted = f'"{package}=={release}.*"' if package in _NUMBERED_LIKE_TENSORFLOW else package
    return f"Install the release that matches TensorFlow {release}:\n  pip install {wanted}"


def cannot_load(library: Library) -> str:
    running = wheel.find()
    if "undefined symbol" not in library.error:
        return f"{library} cannot be loaded: {library.error}. Reinstall or rebuild it."
    owner = library.distribution or distributions.owner_of(library.path)
    built_for = owner.tensorflow_release() if owner else None
    if built_for is None:
        abseil = elf.search(library.path, rb"lts_\d{8}") or ""
        built_for = _RELEASES_BY_ABSEIL.get(abseil.removeprefix("lts_"))
    other = (
        f"TensorFlow {built_for}"
        if built_for not in (None, running.release)
        else "another TensorFlow"
    )
    cure = _install(owner.name) if owner else f"Rebuild it against TensorFlow {running.release}."
    return (
        f"{library} was built for {other}, and TensorFlow {running.version} is running "
        f"({library.error}).\n{cure}"
    )


def missing_ops(
    title: str,
    ops: Collection[str],
    broken: Sequence[Library],
    in_model: Sequence[str],
    exported_by: str,
) -> str:
    """Words the error for ops that no library provides.

    `broken` seem to have the ops but do not load, and `in_model` were not allowed to load.
    """
    lines = [f"{title} needs ops that are not installed: {', '.join(sorted(ops))}."]
    # The libraries of one package fail alike, so one of them speaks for all.
    lines += map(cannot_load, {x.distribution or x.path: x for x in reversed(broken)}.values())
    explained = {library.distribution.name for library in broken if library.distribution}
    by_package: dict[str | None, list[str]] = {}
    for op in sorted(ops):
        by_package.setdefault(package_of(op), []).append(op)
    for package, names in by_package.items():
        if package is not None and package not in explained:
            subject = "They come" if len(by_package) == 1 else f"{', '.join(names)}: these come"
            lines.append(f"{subject} with {package}. {_install(package)}")
    if in_model:
        lines.append(
            f"The model's folder holds code that was not loaded: {', '.join(in_model)}. If you "
            "trust it, allow it: allow_model_libraries=True in Python, allowModelLibraries(true) "
            "in Java, --allow-model-libraries on the command line."
        )
    elif None in by_package and not broken:
        lines.append(
            f"Give their library to withLibraries(...). Or, where the model was trained, {_REPACK}"
            if places.given.runtime
            else "Install the package that the training code imported for them, or give their "
            "library: libraries=[...] in Python, withLibraries(...) in Java, --library on the "
            "command line."
        )
        running = wheel.find()
        if exported_by and not exported_by.startswith(f"{running.release}."):
            lines.append(
                f"The model was exported by TensorFlow {exported_by}, and {running.version} is "
                "running. If they are TensorFlow's own ops, install the same release."
            )
    return "\n".join(lines)
