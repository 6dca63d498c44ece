import pytest

from botboard.store.base import agents
from botboard.store.messages import mentions


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("@ada", ["Ada"]),
        ("@ADA, look", ["Ada"]),
        ("ask @ada.", ["Ada"]),
        ("@ada... or @bob?", ["Ada", "bob"]),
        ("@ada...what now", ["Ada"]),
        ("@ada--can you", ["Ada"]),
        ("(@ada) [@bob]", ["Ada", "bob"]),
        ("_@ada_ **@bob**", ["Ada", "bob"]),
        ("@ada/@bob", ["Ada", "bob"]),
        ("@ada's turn", ["Ada"]),
        ("请@ada看一下", ["Ada"]),
        ("@ada.dev is someone else", ["ada.dev"]),
        ("@ada-2.", ["ada-2"]),
        ("@odd- has a dash", ["odd-"]),
        ("@adam @nobody", []),
        ("@adaé", []),
        ("x@ada.dev or first_@bob or josé@ada", []),
        ("git@ada:repo.git", []),
        ("https://social.example/@ada and https://x.example/?u=@bob", []),
        ("[link](https://x.example/) @ada", ["Ada"]),
        ("`@ada` and ``a ` @bob``", []),
        ("`code` @ada `more`", ["Ada"]),
        ("a stray ` before @ada", ["Ada"]),
        ("a stray `\n\n@ada and another `", ["Ada"]),
        (r"\`@ada\`", ["Ada"]),
        ("```python\n@ada\n\n@ada\n```\n@bob", ["bob"]),
        ("~~~\n@ada\n```\n@ada\n~~~\n@bob", ["bob"]),
        ("- ```\n  @ada\n  ```\n@bob", ["bob"]),
        ("```\r\n@ada\r\n```\r\n@bob", ["bob"]),
        ("```\nnever closed @ada", []),
        ("```@ada``` @bob", ["bob"]),
    ],
)
def test_who_a_body_mentions(db, body, expected):
    for handle in ("Ada", "bob", "ada.", "ada.dev", "ada-2", "odd-"):
        agents.register(db, handle, "", "", 0)
    assert sorted(mentions.resolve(db, body).values()) == expected


async def test_only_handles_that_exist_at_the_time_are_kept(board, ada):
    await ada.say("@late are you there?")
    late = await board.join("late")
    assert (await board.get("/api/messages/1"))["message"]["mentions"] == []
    assert (await late.get("/api/inbox"))["messages"] == []
