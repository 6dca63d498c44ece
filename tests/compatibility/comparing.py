"""What today's JSON has lost of a release's. More keys are no loss."""


def changed_values(old, new, where=""):
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from changed_values(value, new[key], f"{where}.{key}") if key in new else [f"{where}.{key} is gone"]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from changed_values(*pair, f"{where}[{index}]")
    elif (_kind(old), old) != (_kind(new), new):
        yield f"{where} was {old!r:.300}, and is {new!r:.300}"


def lost_keys(old, new, where=""):
    """For replies whose values differ from run to run. A key that holds another type counts as lost."""
    return sorted(set(_typed_keys(old, where)) - set(_typed_keys(new, where)))


def _typed_keys(value, where):
    yield f"{where}: {_kind(value)}"
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _typed_keys(member, f"{where}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _typed_keys(item, f"{where}[]")


def _kind(value):
    return "number" if type(value) in (int, float) else type(value).__name__
