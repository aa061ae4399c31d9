"""This module finds the changes between two stubs of a Python module that break a program."""

import ast

import griffe


def _parse(name, stub):
    # Without the import, griffe would take the strings in a Literal for the names of types.
    module = griffe.visit(name, None, f"from typing import Literal\n{stub}")
    module.del_member("Literal")
    griffe.ModulesCollection().set_member("stub", module)  # griffe looks for bases in it.
    return module


def _is_break(breakage):
    if breakage.kind is griffe.BreakageKind.PARAMETER_CHANGED_DEFAULT:
        # A default that was not recorded may be given any value.
        return str(breakage.old_value.default) != "..."
    # griffe only counts the bases, and `_unseen` names each one that is lost.
    return breakage.kind is not griffe.BreakageKind.CLASS_REMOVED_BASE


def _explained(breakage):
    old, new = breakage.old_value, breakage.new_value
    parameter = next((each for each in (old, new) if isinstance(each, griffe.Parameter)), None)
    line = f"{breakage.obj.path}{f'({parameter.name})' if parameter else ''}: {breakage.kind.value}"
    if breakage.kind is griffe.BreakageKind.PARAMETER_CHANGED_DEFAULT:
        line += f" from {old.default} to {new.default}"
    return line


def _choices(parameter):
    return parameter.annotation and ast.literal_eval(str(parameter.annotation)[len("Literal") :])


def _keeps_value(old, new):
    if old.name == "__dataclass_fields__":  # Fields may be added at the end.
        was, now = (ast.literal_eval(str(each.value)) for each in (old, new))
        return now[: len(was)] == was
    return str(old.value) == str(new.value)


def _unseen(old, new):
    """Yields what griffe does not compare: bases, enum values, fields and a Literal's choices."""
    if old.is_class:
        for base in sorted(set(map(str, old.bases)) - set(map(str, new.bases))):
            yield f"{old.path}: It is no longer a subclass of {base}"
    if old.is_attribute and old.value is not None and not _keeps_value(old, new):
        yield f"{old.path}: Value was changed from {old.value} to {new.value}"
    if old.is_function:
        for was in (each for each in old.parameters if each.name in new.parameters):
            now = _choices(new.parameters[was.name])
            for choice in _choices(was) or ():
                if now and choice not in now:
                    yield f"{old.path}({was.name}): Choice {choice!r} was removed"
    elif not old.is_attribute:
        for name, member in old.members.items():
            if name in new.members and new[name].kind is member.kind:
                yield from _unseen(member, new[name])


def breaks(module, old_stub, new_stub):
    """Returns a line for each break, which begins with the public path of what broke."""
    old, new = _parse(module, old_stub), _parse(module, new_stub)
    found = filter(_is_break, griffe.find_breaking_changes(old, new))
    return [*map(_explained, found), *_unseen(old, new)]
