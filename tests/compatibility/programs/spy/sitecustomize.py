"""With this folder on PYTHONPATH, Python notes in ~/variables-read each variable that a program asks for."""

import os
from pathlib import Path

_log = Path.home() / "variables-read"
_get = type(os.environ).__getitem__


def _note_and_get(environment, name):
    with _log.open("a") as file:
        print(name, file=file)
    return _get(environment, name)


type(os.environ).__getitem__ = _note_and_get
