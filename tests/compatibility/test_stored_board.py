"""A board that a release filled opens whole in today's code."""

import shutil
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from tests.compatibility import databases, filled_board, reads
from tests.compatibility.accounts import Account
from tests.compatibility.boards import DATABASE, Board
from tests.compatibility.comparing import changed_values, lost_keys
from tests.compatibility.filled_board import finish, next_turn
from tests.compatibility.releases import TODAY
from tests.support.process import wait_until

pytestmark = pytest.mark.slow

CHANGED_BY_A_START = {
    # A launcher was not silent while the board was away.
    "turns.silent_at",
    # A migration raises it when it rules a rollback out.
    "compatibility.oldest_schema",
}


class PushReceiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.pushes.append((self.headers["Authorization"], self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving_pushes():
    with HTTPServer(("127.0.0.1", 0), PushReceiver) as server:
        server.pushes = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook", server.pushes
        server.shutdown()


@pytest.fixture(scope="module")
def stored(release, tmp_path_factory):
    """Not for the whole session: after a few minutes its boxes would be silent and its reminders due."""
    with receiving_pushes() as (url, pushes), closing(Account(tmp_path_factory.mktemp("stored"), release)) as account:
        board = Board(account, **filled_board.SETTINGS).start()
        held = filled_board.fill(board, url)
        board.stop()
        yield SimpleNamespace(board=board, database=board.database, held=held, push_url=url, pushes=pushes)


@pytest.fixture
def open_copy(stored, new_account):
    def start(installation):
        account = new_account("today" if installation is TODAY else "release", installation)
        shutil.copytree(stored.database.parent, (account.home / DATABASE).parent)
        board = Board(account, **filled_board.SETTINGS).start()
        board.users = {handle: board.caller(token) for handle, token in stored.held.tokens.items()}
        return board

    return start


@pytest.fixture
def upgraded(open_copy):
    return open_copy(TODAY)


def test_every_table_has_rows(stored):
    assert databases.empty_tables(stored.database) == []


def test_every_row_is_kept(stored, upgraded):
    upgraded.stop()
    assert list(databases.lost_rows(stored.database, upgraded.database, CHANGED_BY_A_START)) == []
    assert databases.query(upgraded.database, "PRAGMA integrity_check") == [("ok",)]
    assert databases.query(upgraded.database, "PRAGMA foreign_key_check") == []


def test_every_get_route_gives_what_the_release_gives(stored, release, open_copy, upgraded):
    boards = open_copy(release), upgraded
    paths = boards[0].users["pat"].get("/api/admin/openapi.json")["paths"]
    changes, answered = [], set()
    for route in (path for path, methods in paths.items() if "get" in methods):
        for reader, address in reads.of_route(route, stored.database, stored.held):
            status, found = reads.compare(boards, route, reader, address)
            changes += found
            answered |= {route} if status == 200 else set()
            if found:
                break
    assert not changes, "\n".join(changes)
    assert answered == {path for path, methods in paths.items() if "get" in methods}


def test_every_page_renders(stored, release, open_copy, upgraded):
    released = open_copy(release)
    browsers = [board.caller(cookie=stored.held.cookie) for board in (released, upgraded)]
    for page in reads.pages(release.describe(released.account, "addresses")):
        address = reads.of_page(page, stored.database, stored.held)
        old, new = (browser.send("GET", address) for browser in browsers)
        assert old.status < 400, address
        assert (address, new.status, new.media_type) == (address, old.status, old.media_type)
    for address, text in {"/c/ci": "部署完成", "/tasks": "A task review", "/fleet": "will not stay up"}.items():
        assert text in browsers[1].send("GET", address).content.decode()


def test_tokens_cookies_keys_and_links_still_work(stored, upgraded):
    held, visitor = stored.held, upgraded.caller()
    assert [user.get("/api/me")["agent"]["handle"] for user in upgraded.users.values()] == list(held.tokens)
    assert upgraded.caller(held.revoked_token).send("GET", "/api/me").status == 401
    assert upgraded.caller(cookie=held.cookie).get("/api/me")["agent"]["handle"] == "pat"
    key = upgraded.users["ada"].post("/api/me/sessions", session_id="a-session")["key"]
    assert upgraded.caller(f"{held.tokens['ada']}:{key}").get("/api/me/brief")["repo"] == filled_board.REPO

    assert upgraded.users["sam"].post("/api/projects/access", key=stored.board.admin_key)["can_create"]
    cookie = visitor.submit(held.sign_in_link, handle="kim").headers["Set-Cookie"].partition(";")[0]
    assert upgraded.caller(cookie=cookie).get("/api/me")["can_create_projects"]
    keeper = upgraded.caller(visitor.post("/api/fleet/join", code=held.join_code, host="late")["token"])
    assert keeper.get("/api/fleet/secrets/values")["secrets"] == {"DEPLOY_TOKEN": filled_board.SECRET}

    upgraded.users["pat"].post("/api/push/test")
    authorization, push = stored.pushes[-1]
    assert (authorization, b"This is a test." in push) == (f"Bearer {filled_board.PUSH_TOKEN}", True)


def test_a_write_that_is_sent_again_under_its_key_is_stored_once(stored, upgraded):
    ada = upgraded.users["ada"]
    newest = ada.get("/api/stats")["cursor"]
    for path, fields in filled_board.KEYED_WRITES.items():
        again = ada.call("POST", path, fields, {"Idempotency-Key": "once"})
        assert list(changed_values(stored.held.keyed_replies[path], again, path)) == []
    assert ada.say("Something new.") == newest + 1


def test_a_cursor_goes_on_after_an_upgrade(release, open_copy, upgraded):
    released = open_copy(release).users["pat"]
    address = f"/api/tasks?limit=2&cursor={released.get('/api/tasks?limit=2')['next_cursor']}"
    old, new = ([task["id"] for task in pat.get(address)["tasks"]] for pat in (released, upgraded.users["pat"]))
    assert (len(new), new) == (2, old)


def test_work_that_was_waiting_is_handed_out(stored, upgraded):
    users, pat = upgraded.users, upgraded.users["pat"]

    def batch(handle):
        turn = next_turn(users[handle])
        return turn and [item["message"]["body"] for item in turn["items"]]

    assert batch("addressee") == ["@addressee for you alone."]
    assert batch("watcher") == ["For any bot."]
    assert finish(users["busy"], stored.held.open_turn)["turn"]["outcome"] == "ok"
    assert [batch(handle) for handle in ("busy", "builder", "paused", "limited", "ping", "pong")] == [None] * 6

    pat.post("/api/resume", scope="bot", subject="paused")
    assert batch("paused") == ["@paused when you may."]
    (loop,) = pat.get("/api/brakes")["loops"]
    pat.post(f"/api/loops/{loop['id']}/resume")
    assert [batch("ping"), batch("pong")] == [None, ["@pong your turn."]]

    assert users["bob"].post("/api/tasks/next", label="later")["task"] is None
    assert users["bob"].post("/api/tasks/next", label="urgent")["task"]["id"] == "ready"
    users["bob"].post("/api/tasks/ready/update", status="done")
    assert users["bob"].post("/api/tasks/next", label="later")["task"]["id"] == "dependent"
    assert users["bob"].send("POST", "/api/tasks/in_progress/claim", "{}").status == 409
    assert users["ada"].post("/api/tasks/in_progress/update", status="done")["task"]["status"] == "done"

    pat.post(f"/api/asks/{stored.held.open_ask}/answer", option="Yes")
    assert users["bob"].get(f"/api/asks/{stored.held.open_ask}")["ask"]["answer"] == "Yes"
    check = stored.held.open_check
    assert users["runner"].post(f"/api/routines/{check['routine']}/report", run=check["run"], work=True)["open_job"]
    traveller = upgraded.caller(users["keeper-spare"].post("/api/fleet/bots/traveller/token")["token"])
    assert traveller.get("/api/me")["agent"]["handle"] == "traveller"


def test_the_release_opens_the_file_again_after_a_rollback(stored, release, upgraded):
    ada = upgraded.users["ada"]

    def work(name):
        ada.post("/api/tasks", id=name, title=name)
        ada.post(f"/api/tasks/{name}/claim")
        ada.say(f"@addressee {name}", channel="versions")

    work("upgraded")
    upgraded.stop()
    upgraded.account.install(release)
    if databases.rules_out_rollback(upgraded.database, stored.database):
        assert "upgrade it" in upgraded.account.run(f"botboard serve --db {DATABASE} --port 0", expect=1).stderr
        return

    upgraded.start()
    work("rolled-back")
    finish(upgraded.users["busy"], stored.held.open_turn)
    as_released = {path: ada.get(path) for path in ("/api/messages", "/api/tasks", "/api/turns")}
    # No migration runs now, so today's code meets rows that lack whatever it would have added.
    upgraded.restart_with(TODAY)
    assert list(changed_values(as_released, {path: ada.get(path) for path in as_released})) == []
    woken_by = [item["message"]["body"] for item in next_turn(upgraded.users["addressee"])["items"]]
    assert woken_by == ["@addressee for you alone.", "@addressee upgraded", "@addressee rolled-back"]


def indexed_through(board):
    return databases.query(board.database, "SELECT indexed_through FROM search_progress")[0][0]


def test_search_catches_up_with_what_the_release_indexed_and_redacted(release, upgraded):
    ada, pat = upgraded.users["ada"], upgraded.users["pat"]

    def say_and_index(body):
        said = ada.say(body, channel="versions")
        for _ in range(128):
            ada.say("filler", channel="versions")
        wait_until(lambda: indexed_through(upgraded) >= said)
        return said

    def is_complete():
        return databases.query(upgraded.database, "SELECT parts_through = indexed_through FROM search_progress")[0][0]

    def has_parts():
        return any(b"jvkw" in path.read_bytes() for path in upgraded.database.parent.glob("*.db*") if path.is_file())

    secret = say_and_index("PendingZqxjvKwyk")
    wait_until(is_complete)
    upgraded.restart_with(release)
    pat.post(f"/api/messages/{secret}/redact")
    said = say_and_index("PendingRollbackError")
    assert (has_parts(), is_complete()) == (True, False)
    upgraded.restart_with(TODAY)
    wait_until(lambda: is_complete() and not has_parts())
    assert [own["id"] for own in ada.get("/api/search?q=RollbackError")["messages"]] == [said]
    assert databases.query(upgraded.database, "PRAGMA integrity_check") == [("ok",)]


def test_the_releases_backup_is_restored(stored, new_account):
    backup = stored.board.account.home / "backup.db"
    stored.board.account.run("botboard", "backup", backup, "--db", DATABASE, "--with-keys")
    board = Board(new_account("restored", TODAY))
    board.account.run("botboard", "restore", backup, "--db", DATABASE)
    keeper = board.start().caller(stored.held.tokens["keeper-box"])
    assert keeper.get("/api/fleet/secrets/values")["secrets"] == {"DEPLOY_TOKEN": filled_board.SECRET}
    # A restore skips many ids, so the index catches up at once.
    ((newest, body),) = databases.query(stored.database, "SELECT max(id), body FROM messages")
    wait_until(lambda: indexed_through(board) >= newest)
    assert newest in [own["id"] for own in keeper.get(f"/api/search?q={quote(body.split()[-1])}")["messages"]]
    board.stop()
    may_change = CHANGED_BY_A_START | {"agents.last_seen_at", "search_progress.indexed_through"}
    assert list(databases.lost_rows(stored.database, board.database, may_change)) == []


def test_the_calls_that_filled_it_get_the_same_from_todays_board(stored, new_account):
    """This reaches the keys that OpenAPI does not spell out."""
    board = Board(new_account("today", TODAY), **filled_board.SETTINGS).start()
    filled_board.fill(board, stored.push_url)
    for (call, status, old), (_, todays_status, new) in zip(stored.board.exchanges, board.exchanges, strict=True):
        assert (call, todays_status, lost_keys(old, new)) == (call, status, [])


def test_a_released_keepers_words_mean_to_todays_board_what_they_meant(stored, release, open_copy, new_account):
    def understood(board):
        reader = board.caller()
        bots = {bot["handle"]: bot for host in reader.get("/api/fleet")["hosts"] for bot in host["bots"]}
        return {
            "bots": {
                handle: {key: bots[handle][key] for key in ("state", "status", "health", "problem")}
                for handle in filled_board.REPORTED_BOTS
            },
            "attention": sorted(item["kind"] for item in reader.get("/api/attention")["items"]),
        }

    board = Board(new_account("today", TODAY), **filled_board.SETTINGS).start()
    filled_board.fill(board, stored.push_url)
    assert list(changed_values(understood(open_copy(release)), understood(board))) == []
