"""This module describes the commands and their flags, and finds the changes that break a script."""

import json
from importlib import metadata

import click

_NUMBERS = {click.types.IntParamType: "integer", click.types.FloatParamType: "number"}


def installed():
    """Returns the click group that the `gateway` script runs."""
    return metadata.entry_points(group="console_scripts")["gateway"].load()


def _parameter(parameter):
    """Returns what a script can rely on. The names of values in the help are no part of that."""
    info, kind = parameter.to_info_dict(), parameter.type
    takes = next((name for base, name in _NUMBERS.items() if isinstance(kind, base)), "text")
    facts = {
        "takes": "nothing" if info.get("is_flag") or info.get("count") else takes,
        "values": parameter.nargs if parameter.nargs != 1 else None,
        "repeats": parameter.multiple or None,
        "required": parameter.required or None,
        "default": None if info["default"] in ((), []) else info["default"],
        "choices": info["type"].get("choices"),
        "min": info["type"].get("min"),
        "max": info["type"].get("max"),
        "min_open": info["type"].get("min_open") or None,
        "max_open": info["type"].get("max_open") or None,
    }
    if info.get("is_flag") and not facts["default"]:
        del facts["default"]
    return {name: fact for name, fact in facts.items() if fact is not None}


def describe(command, name="gateway", parent=None):
    """Returns, for each command, its arguments by position and its flags by each spelling."""
    context = click.Context(command, parent, name, **command.context_settings)
    parameters = command.get_params(context)
    arguments = [each for each in parameters if isinstance(each, click.Argument)]
    own = {f"argument {place}": _parameter(each) for place, each in enumerate(arguments, 1)}
    for option in (each for each in parameters if isinstance(each, click.Option)):
        for flag in sorted(option.opts):
            others = sorted(set(option.opts) - {flag})
            own[flag] = _parameter(option) | ({"also": others} if others else {})
        own |= {flag: _parameter(option) | {"negates": True} for flag in option.secondary_opts}
    found = {name: json.loads(json.dumps(own, default=str))}
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            found |= describe(command.get_command(context, child), f"{name} {child}", context)
    return found


def as_json(commands):
    """Returns a description as JSON that has a line for each argument and flag."""

    def block(parameters):
        return ",\n".join(f'    "{name}": {json.dumps(each)}' for name, each in parameters.items())

    blocks = (f'  "{name}": {{\n{block(each)}\n  }}' for name, each in commands.items())
    return "{\n" + ",\n".join(blocks) + "\n}\n"


def _changes(old, new):
    for fact in ("takes", "values", "default", "negates"):
        if old.get(fact) != new.get(fact):
            yield f'changed "{fact}" from {old.get(fact)!r} to {new.get(fact)!r}'
    if new.get("required") and not old.get("required"):
        yield "is now required"
    if old.get("repeats") and not new.get("repeats"):
        yield "can no longer be repeated"
    for flag in sorted(set(old.get("also", ())) - set(new.get("also", ()))):
        yield f"no longer means the same as {flag}"
    if "choices" in new and "choices" not in old:
        yield f"now takes only {', '.join(new['choices'])}"
    for choice in old.get("choices", ()):
        if choice not in new.get("choices", [choice]):
            yield f"no longer takes {choice}"
    for end, inward in (("min", 1), ("max", -1)):
        was, now = (
            (inward * facts[end], f"{end}_open" in facts) if end in facts else ()
            for facts in (old, new)
        )
        if now > was:
            yield f"has a stricter {end}, {new[end]}"


def breaks(old, new):
    """Returns a line for each way in which a command line that worked would fail or differ."""
    found = [f"{command} was removed" for command in old if command not in new]
    for command in filter(new.__contains__, old):
        was, now = old[command], new[command]
        for name in was | now:
            if name not in now:
                found.append(f"{command}: {name} was removed")
            elif name in was:
                found += [f"{command}: {name} {each}" for each in _changes(was[name], now[name])]
            elif now[name].get("required") and was.keys().isdisjoint(now[name].get("also", ())):
                found.append(f"{command}: {name} is new and required")
    return found
