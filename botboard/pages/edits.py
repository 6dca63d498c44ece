"""A form that edits what exists: only the fields that were touched are written, and never over another's change.

`current` is what each field would show now, by name. Give the same mapping to the macro and to `touched`:

    {{ was(refused, "settings", current) }}            in the form, from shell/forms.html

    class Settings(Editing, kw_only=True): ...         its input
    names = edits.touched(form, current)               inside visit.attempt, so in the write's transaction

The macro remembers what the form first showed. After a conflict it shows the other values, and saving again
replaces them.
"""

import hashlib
from collections.abc import Mapping

from botboard.core.errors import Conflict
from botboard.web.inputs import Input


class Editing(Input, kw_only=True):
    # A fingerprint of each field as the form first showed it.
    was: list[str] = []


class Outdated(Conflict):
    def __init__(self, current: Mapping[str, object]) -> None:
        names = " and ".join(f"`{name}`" for name in current)
        super().__init__(f"Someone changed {names} while this was open, so nothing was saved. Save again to use yours.")
        self.current = current


def touched(form: Editing, current: Mapping[str, object]) -> set[str]:
    """The fields to write. One that the form has no fingerprint of, as from a script, is written if it differs."""
    was = {mark.partition(":")[0]: mark for mark in form.was}
    typed = {name: fingerprint(getattr(form, name), name) for name in current}
    now = {name: fingerprint(value, name) for name, value in current.items()}
    names = [name for name in current if typed[name] not in (now[name], was.get(name))]
    if outdated := {name: current[name] for name in names if was.get(name, now[name]) != now[name]}:
        raise Outdated(outdated)
    return set(names)


def fingerprint(value: object, field: str) -> str:
    """The same for a value as it was shown and as a browser sends it back."""
    text = (
        "\n".join(sorted(map(str, value))) if isinstance(value, list | tuple) else "" if value is None else str(value)
    )
    lines = "\n".join(text.strip().splitlines())
    return f"{field}:{hashlib.sha256(lines.encode()).hexdigest()[:16]}"
