"""Prints, as JSON, one part of what the installation that runs it offers.

It knows only the console scripts and `botboard.client`, and watches argparse and aiohttp for the rest, so it works
however the code inside is laid out.
"""

import argparse
import importlib
import inspect
import json
import sys
from importlib import metadata

SCRIPTS = {
    script.name: script for script in metadata.distribution("botboard").entry_points.select(group="console_scripts")
}


class Caught(BaseException):
    pass


def caught_in(owner, method, command, *words):
    """Run a command as far as its first call of a method, and return the object that this was called on."""

    def catch(self, *_, **__):
        raise Caught(self)

    original, sys.argv = getattr(owner, method), [command, *words]
    setattr(owner, method, catch)
    try:
        SCRIPTS[command].load()()
    except Caught as caught:
        return caught.args[0]
    finally:
        setattr(owner, method, original)
    raise AssertionError(f"{sys.argv} never called {method}")


def origins():
    return {name: importlib.import_module(name).__file__ for name in ("botboard", "botboard.client", "keeper")}


def commands():
    return dict(pair for script in SCRIPTS for pair in _command_and_its_verbs(script))


def _command_and_its_verbs(script, *verbs):
    # Some commands build only the parser of the verb that was typed.
    parser = caught_in(argparse.ArgumentParser, "parse_known_args", script, *verbs, "--help")
    for verb in verbs:
        parser = _verbs_of(parser)[verb]
    arguments, positions = {}, 0
    for action in parser._actions:
        if not isinstance(action, argparse._SubParsersAction):
            positions += not action.option_strings
            arguments |= dict.fromkeys(action.option_strings or [f"argument {positions}"], _argument(action))
    yield " ".join([script, *verbs]), arguments
    for verb in _verbs_of(parser):
        yield from _command_and_its_verbs(script, *verbs, verb)


def _verbs_of(parser):
    return next((action.choices for action in parser._actions if isinstance(action, argparse._SubParsersAction)), {})


def _argument(action):
    fewest, most = {None: (1, 1), "?": (0, 1), "*": (0, 999), "+": (1, 999)}.get(action.nargs, (action.nargs,) * 2)
    return {
        "required": action.required if action.option_strings else fewest > 0,
        "values": [fewest, most],
        "repeats": isinstance(action, argparse._AppendAction),
        "choices": action.choices and list(action.choices),
        "default": None if action.default in (None, argparse.SUPPRESS) else str(action.default),
    }


def addresses():
    from aiohttp import web

    app = caught_in(web.AppRunner, "setup", "botboard", "serve", "--db", "described.db", "--port", "0").app
    return [f"{route.method} {route.resource.canonical}" for route in app.router.routes()]


def client():
    module = importlib.import_module("botboard.client")
    instances = {module.Board: module.Board(token_file=None), module.BoardError: module.BoardError("")}
    described = {}
    for name, value in _public(vars(module)):
        if getattr(value, "__module__", None) == module.__name__ or (name.isupper() and name != "TYPE_CHECKING"):
            described[name] = _parameters(value)
        if inspect.isclass(value) and name in described:
            members = {**vars(value), **(vars(instances[value]) if value in instances else {})}
            described |= {f"{name}.{member}": _parameters(own) for member, own in _public(members)}
            described |= {f"{name} is a {base.__name__}": None for base in value.__mro__[1:]}
    return described


def _public(names):
    return [(name, value) for name, value in names.items() if not name.startswith("_")]


def _parameters(value):
    function = value.__init__ if inspect.isclass(value) else value
    if not inspect.isfunction(function):
        return None
    return [
        {"name": own.name, "kind": own.kind.name, "default": None if own.default is own.empty else repr(own.default)}
        for own in inspect.signature(function).parameters.values()
    ]


if __name__ == "__main__":
    topics = {topic.__name__: topic for topic in (origins, commands, addresses, client)}
    print(json.dumps(topics[sys.argv[1]]()))
