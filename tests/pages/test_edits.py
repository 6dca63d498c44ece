import pytest

from botboard.pages import edits

SHOWN = {"name": "Shop", "notes": "one\ntwo", "is_on": False, "bots": ["b", "a"], "limit": None}


class Form(edits.Editing, kw_only=True):
    name: str = "Shop"
    notes: str = "one\r\ntwo\r\n"
    is_on: bool = False
    bots: tuple[str, ...] = ("a", "b")
    limit: str = ""


def sent(**typed):
    return Form(was=[edits.fingerprint(value, name) for name, value in SHOWN.items()], **typed)


def test_only_what_was_touched_is_written():
    assert edits.touched(sent(), SHOWN) == set()
    assert edits.touched(sent(notes="one\n  two", is_on=True), SHOWN | {"name": "Theirs"}) == {"notes", "is_on"}


def test_a_field_that_both_changed_is_a_conflict_unless_they_agree():
    assert edits.touched(sent(name="Same"), SHOWN | {"name": "Same"}) == set()
    with pytest.raises(edits.Outdated) as refused:
        edits.touched(sent(name="Mine", limit="3"), SHOWN | {"name": "Theirs"})
    assert refused.value.current == {"name": "Theirs"}
