import re

import pytest

from botboard.pages import markdown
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


@pytest.mark.parametrize(
    ("body", "is_called", "code"),
    [
        ("it`s up to @ada, isn`t it", True, []),
        ("c`est à @ada, n`est-ce pas", True, []),
        ("п`ять для @ada, м`який", True, []),
        ("it`s for @ada to run `make`", True, ["make"]),
        ("the bots` turn, @ada, and the users` too", True, []),
        ("`til then @ada has it, doesn`t she", True, []),
        ("press ` and tell @ada, then ` again", True, []),
        ("run `make and tell @ada about `.env`", True, [".env"]),
        ("a typo` here\n@ada see `x`", True, ["x"]),
        ("it`s `@ada`, isn`t it", False, ["@ada"]),
        ("two `@ada`s", False, ["@ada"]),
        ("用`@ada`装饰", False, ["@ada"]),
        ("(`git log @ada`), or `$ `, then", False, ["git log @ada", "$ "]),
        ("it``s @ada``s", False, ["s @ada"]),
    ],
)
def test_a_stray_backtick_starts_no_code_for_a_mention_or_on_a_page(body, is_called, code):
    html = markdown.render(body, ["ada"])
    assert (bool(mentions.typed_in(body)), 'class="mention"' in html) == (is_called, is_called)
    assert re.findall("<code>(.*?)</code>", html) == code


async def test_only_handles_that_exist_at_the_time_are_kept(board, ada):
    await ada.say("@late are you there?")
    late = await board.join("late")
    assert (await board.get("/api/messages/1"))["message"]["mentions"] == []
    assert (await late.get("/api/inbox"))["messages"] == []
