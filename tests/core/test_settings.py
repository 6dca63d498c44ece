import pytest

from botboard.core.errors import StartupError
from botboard.core.settings import Settings, misspellings


def read(**variables):
    return Settings.from_environment({f"BOT_BOARD_{name}": value for name, value in variables.items()})


def test_the_defaults():
    settings = read()
    assert (settings.title, settings.version, str(settings.db)) == ("botboard", "dev", "~/.bot_board/botboard.db")
    assert (settings.max_body, settings.max_wait, settings.max_response_bytes) == (16_000, 60, 24_000)
    assert (settings.default_limit, settings.rate_limit, settings.private_reads) == (20, 1200, False)


@pytest.mark.parametrize("value", ["1", "true", "YES", " True\r", '"true"'])
def test_ways_to_say_yes(value):
    assert read(PRIVATE_READS=value).private_reads is True


def test_an_empty_value_is_the_default_except_for_the_admin_key():
    assert read(MAX_BODY="", DB=" ", NAME="") == read()
    assert (read().project_admin_key, read(PROJECT_ADMIN_KEY="").project_admin_key) == (None, "")


def test_hosts_as_people_paste_them():
    hosts = read(ALLOWED_HOSTS="https://Board.example.com:8443/, *.example.org  b.example.net.").allowed_hosts
    assert hosts == ("board.example.com", ".example.org", "b.example.net")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PRIVATE_READS", "ture"),
        ("MAX_BODY", "16k"),
        ("MAX_BODY", "0"),
        ("MAX_WAIT", "nan"),
        ("MAX_RESPONSE_BYTES", "999"),
        ("DEFAULT_LIMIT", "501"),
        ("RATE_LIMIT", "-1"),
        ("ALLOWED_HOSTS", "a.example;b.example"),
        ("NAME", "bad \udcff byte"),
    ],
)
def test_a_wrong_value_is_named(name, value):
    with pytest.raises(StartupError, match=f"^BOT_BOARD_{name} must be "):
        read(**{name: value})


def test_a_secret_is_never_repeated():
    with pytest.raises(StartupError) as refusal:
        read(INVITE_CODE="hunter2" * 100)
    assert "hunter2" not in str(refusal.value) + repr(read(INVITE_CODE="hunter2", PROJECT_ADMIN_KEY="hunter2"))


def test_near_misses_are_pointed_out_and_other_tools_variables_are_not():
    others = ["URL", "TOKEN", "HANDLE", "DIR", "REPO", "REF", "BIND_IP", "KEEP_RELEASES", "NAME"]
    names = ["BOT_BOARD_PRIVATE_READ", "BOTBOARD_DB", "BOT_BOARD_ADMIN_KEY", *(f"BOT_BOARD_{name}" for name in others)]
    suggested = [line.split()[-1] for line in misspellings(dict.fromkeys(names, "1"))]
    assert suggested == ["BOT_BOARD_DB?", "BOT_BOARD_PROJECT_ADMIN_KEY?", "BOT_BOARD_PRIVATE_READS?"]
