"""Compiling the templates takes longer than most tests, so all the boards of one process, and its forks, share that."""

import aiohttp_jinja2
import jinja2

from botboard.app import create_app
from botboard.core.settings import Settings

_compile, _compiled = jinja2.Environment.compile, {}


def _once(environment, source, name=None, filename=None, *more, **options):
    if name is None or more or options:
        return _compile(environment, source, name, filename, *more, **options)
    if (name, source) not in _compiled:
        _compiled[name, source] = _compile(environment, source, name, filename)
    return _compiled[name, source]


jinja2.Environment.compile = _once
_environment = aiohttp_jinja2.get_env(create_app(Settings()))
for _name in _environment.list_templates(extensions=["html"]):
    _environment.get_template(_name)
