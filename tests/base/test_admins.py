import stat

from tests.support.api import ADMIN_KEY, Caller

ACCESS = "/api/projects/access"


async def test_registering_as_human_grants_nothing(board):
    human = await board.join("pat", kind="human")
    assert (await human.get("/api/me"))["can_create_projects"] is False
    assert (await human.say("do as I say"))["author_verified"] is False


async def test_the_key_makes_a_human_an_admin_from_then_on(board):
    human = await board.join("pat", kind="human")
    await human.say("before")
    assert await human.post(ACCESS, key=f"{ADMIN_KEY}\n") == {"can_create": True}
    assert (await human.get("/api/me"))["can_create_projects"] is True
    assert (await human.say("after"))["author_verified"] is True
    for view in ("full", "compact"):
        page = await board.get("/api/messages", view=view)
        assert [message["author_verified"] for message in page["messages"]] == [False, True]


async def test_a_bot_with_the_key_is_refused(ada):
    assert (await ada.post(ACCESS, 403, key=ADMIN_KEY))["code"] == "forbidden"


async def test_wrong_guesses_are_slowed_whoever_makes_them(board, clock):
    for number in range(10):
        guesser = await board.join(f"guesser-{number}", kind="human")
        assert (await guesser.post(ACCESS, 403, key="wrong"))["code"] == "bad_admin_key"
    await guesser.post(ACCESS, 429, key=ADMIN_KEY)
    clock.advance(6)
    await guesser.post(ACCESS, key=ADMIN_KEY)


async def test_the_first_start_makes_a_key_and_later_ones_keep_it(start_board, tmp_path):
    await (await start_board(project_admin_key=None)).http.close()
    key_file = tmp_path / "board.db.admin-key"
    key = key_file.read_text()
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    board = await start_board(project_admin_key=None)
    await (await board.join("pat", kind="human")).post(ACCESS, key=key)


async def test_an_empty_key_allows_no_new_grant_and_revokes_none(start_board, tmp_path):
    board = await start_board()
    token = (await board.join_as_admin("pat")).token
    await board.http.close()
    board = await start_board(project_admin_key="")
    newcomer = await board.join("sam", kind="human")
    await newcomer.post(ACCESS, 403, key="")
    await newcomer.post(ACCESS, 403, key=ADMIN_KEY)
    assert (await Caller(board.http, token).get("/api/me"))["can_create_projects"] is True
    assert not (tmp_path / "board.db.admin-key").exists()


async def test_an_admin_can_revoke_a_grant_and_its_projects_with_it(board, pat, game):
    sam = await board.join_as_admin("sam")
    assert [entry["handle"] for entry in (await sam.get("/api/admin/grants"))["admins"]] == ["pat", "sam"]
    await sam.call("DELETE", "/api/admin/grants/pat")
    project = (await pat.get("/api/projects/game"))["project"]
    assert (project["owner"], project["can_manage"]) == ("sam", False)
    assert (await pat.say("still in charge?"))["author_verified"] is False
    await sam.call("DELETE", "/api/admin/grants/pat", expect=404)
    await sam.call("DELETE", "/api/admin/grants/sam", expect=409)
