"""Starts an op project for `gateway ops new`, by filling in the files in template/."""

import importlib.util
import keyword
import re
import string
from pathlib import Path

from gateway._codegen import java, op_class
from gateway._errors import GatewayError, StatusCode
from gateway._files import output
from gateway._tf.runtime import runtime

_TEMPLATE = Path(__file__).with_name("template")
_OWN_MODULES = ("package", "setup", "tests")


def _words(name: str) -> dict[str, str]:
    """Returns the template's words. The name must mean nothing in C++, Python, TOML or a path."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name) or len(name) > 60:
        raise GatewayError(
            f'"{name}" cannot name an op project. Give lower-case words of letters and digits, '
            "joined by - or _, such as my-scale, of at most 60 characters in all."
        )
    module = name.replace("-", "_")
    op = "".join(word.capitalize() for word in module.split("_"))
    spec = importlib.util.find_spec(module)
    if keyword.iskeyword(module) or module in _OWN_MODULES or (spec and spec.origin):
        raise GatewayError(
            f'"{module}" already means something in Python. Choose another name.',
            StatusCode.ALREADY_EXISTS,
        )
    if runtime().has_op(op):
        raise GatewayError(
            f"TensorFlow already has an op named {op}. Choose another name.",
            StatusCode.ALREADY_EXISTS,
        )
    method = java.members([op], "op")[op]
    wrappers = op_class.default_name(name)
    return {"name": name, "module": module, "op": op, "method": method, "wrappers": wrappers}


def create(name: str) -> None:
    words = _words(name)
    folder = Path(name)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise GatewayError(
            f'"{folder.absolute()}" exists already. Choose another name, or remove it.',
            StatusCode.ALREADY_EXISTS,
        )
    for source in sorted(_TEMPLATE.rglob("*.in")):
        path = str(source.relative_to(_TEMPLATE).with_suffix(""))
        path = path.replace("src/package/", f"src/{words['module']}/")
        with output.replacing(folder / re.sub(r"^dot-", ".", path)) as file:
            file.write(string.Template(source.read_text("utf-8")).substitute(words).encode())
