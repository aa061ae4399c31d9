"""Writes Java's names, literals and comments. A model's text reaches the source only this way."""

import re
import textwrap
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from gateway._errors import GatewayError

_KEYWORD_TEXT = """
    _ abstract assert boolean break byte case catch char class const continue default do double else
    enum extends false final finally float for goto if implements import instanceof int interface
    long native new null package private protected public return short static strictfp super switch
    synchronized this throw throws transient true try void volatile while
"""
_OBJECT_TEXT = "clone equals finalize getClass hashCode notify notifyAll toString wait"
_KEYWORDS = frozenset(_KEYWORD_TEXT.split())
_RESTRICTED = frozenset({"permits", "record", "sealed", "var", "yield"})
_TAKEN = _KEYWORDS | _RESTRICTED | frozenset(_OBJECT_TEXT.split())

_CORE_TEXT = """
    DataType GeneratedCode RaggedTensor Result SavedModelBundle SessionFunction SparseTensor Tensor
    TensorSpec
"""
_IMPORTS = {
    "Path": "java.nio.file",
    "CompletableFuture": "java.util.concurrent",
    **dict.fromkeys(["HashMap", "List", "Map"], "java.util"),
    **dict.fromkeys(_CORE_TEXT.split(), "savedmodel.gateway"),
}
# The types that generated code names, which a class of the same name would hide.
_TYPES = frozenset(
    {*_IMPORTS, "AutoCloseable", "Builder", "Object", "Override", "RuntimeException", "String"}
)
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_LONGEST = 80  # a nested class's name becomes part of a file's
_WIDTH = 100


def _camel(text: str) -> str:
    """Both "CaseFoldUTF8" and "case_fold_utf8" give "CaseFoldUtf8". Only ASCII is kept."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+", bare)
    return "".join(word.capitalize() for word in words)[:_LONGEST]


def capitalized(name: str) -> str:
    return name[0].upper() + name[1:]


def members(texts: Iterable[str], fallback: str, taken: Collection[str] = ()) -> dict[str, str]:
    """Gives each text a name for a method or variable.

    No two differ only in case, since class files are named after them.
    """
    wanted = {}
    for text in texts:
        name = _camel(text)
        name = name[0].lower() + name[1:] if name[:1].isalpha() else fallback + name
        wanted[text] = f"{name}_" if name in _TAKEN or name in taken else name
    names, used = {}, set()
    counts: dict[str, int] = {}  # so that many texts with one name are numbered in linear time
    # A text that is a good name as it stands keeps it.
    for text in sorted(wanted, key=lambda text: (wanted[text] != text, text)):
        name, stem = wanted[text], wanted[text].rstrip("_")
        while name.lower() in used:
            counts[stem.lower()] = count = counts.get(stem.lower(), 1) + 1
            name = f"{stem}_{count}"
        used.add(name.lower())
        names[text] = name
    return {text: names[text] for text in wanted}


def class_name(text: str, suffix: str) -> str:
    """Makes a class's name of the text. `suffix` repairs a name that would not do."""
    name = _camel(text)
    if not name[:1].isalpha():
        return suffix + name
    return name + suffix if name in _TYPES else name


def nested_name(member: str, suffix: str, outer: str) -> str:
    name = capitalized(member) + suffix
    return f"{name}_" if name == outer else name


def check_names(package: str, name: str | None) -> None:
    parts = package.split(".")
    if parts[0] == "java" or not all(
        _IDENTIFIER.fullmatch(p) and p not in _KEYWORDS for p in parts
    ):
        raise GatewayError(
            f'"{package}" cannot be the name of a Java package. Give one such as com.example.'
        )
    if name is not None and (name in _TYPES or not re.fullmatch(r"[A-Z][A-Za-z0-9_]{0,79}", name)):
        raise GatewayError(
            f'"{name}" cannot be the name of the class. Give one of letters and digits that begins '
            "with a capital, and that the code does not use for something else."
        )


def _escaped(character: str) -> str:
    if " " <= character <= "~" and character not in '"\\':
        return character
    # Java expands \u escapes before it parses, so these must not be written as such.
    if ord(character) < 128:
        return f"\\{ord(character):03o}"
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2)
    return "".join(f"\\u{unit}" for unit in units.split())


def literal(text: str) -> str:
    return f'"{"".join(map(_escaped, text))}"'


def prose(text: str) -> str:
    """Escapes text for Javadoc, so that it cannot end the comment or begin a tag or an escape."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return re.sub(r"[^ -~]|[*\\@<>&{}]", lambda found: f"&#{ord(found[0])};", shown)


def javadoc(*paragraphs: str) -> list[str]:
    """Lays out a comment. Each paragraph is a sentence or a tag, and has been through `prose`."""
    if len(paragraphs) == 1 and len(paragraphs[0]) < _WIDTH - 14:
        return [f"/** {paragraphs[0]} */"]
    wrapper = textwrap.TextWrapper(_WIDTH - 10, break_long_words=False, break_on_hyphens=False)
    lines = [line for text in paragraphs for line in wrapper.wrap(text)]
    return ["/**", *(f" * {line}" for line in lines), " */"]


def indented(lines: Iterable[str], levels: int = 1) -> list[str]:
    return ["  " * levels + line if line else "" for line in lines]


def call(head: str, arguments: Sequence[str], tail: str = "", brackets: str = "()") -> list[str]:
    """Lays out a call on one line if it is short, else with a line for each argument."""
    line = f"{head}{brackets[0]}{', '.join(arguments)}{brackets[1]}{tail}"
    if len(line) < _WIDTH - 8 or not arguments:
        return [line]
    listed = [f"{argument}," for argument in arguments[:-1]]
    return [head + brackets[0], *indented([*listed, arguments[-1] + brackets[1] + tail], 2)]


def block(head: Sequence[str], *groups: Sequence[str]) -> list[str]:
    """Puts the groups in braces after `head`, with a blank line between groups."""
    body = [line for group in groups if group for line in ("", *group)][1:]
    if not body:
        return [*head[:-1], f"{head[-1]} {{}}"]
    return [*head[:-1], f"{head[-1]} {{", *indented(body), "}"]


def source_file(package: str, lines: Sequence[str]) -> str:
    body = "\n".join(lines)
    code = re.sub(r'/\*\*.*?\*/|"[^"]*"', "", body, flags=re.DOTALL)
    used = set(re.findall(r"\w+", code))
    imports = sorted(f"import {home}.{name};" for name, home in _IMPORTS.items() if name in used)
    head = ["// Generated by `gateway codegen`. Do not edit: run it again.", f"package {package};"]
    return "\n".join([*head, "", *imports, "", body, ""])
