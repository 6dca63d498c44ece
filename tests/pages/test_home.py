import re

from tests.pages.support import Visitor


async def test_the_queue_is_mine_only_if_i_can_deal_with_it(board, ada, pat):
    await ada.post("/api/asks", expect=201, body="Drop it?", options=["Yes"])
    member, admin = await Visitor(board.http).sign_up("sam"), Visitor(board.http)
    await admin.submit("/signin", 303, token=pat.token)
    for person, heading, can_answer in ((member, "1 thing needs an admin", False), (admin, "1 thing needs you", True)):
        html = await person.page("/")
        assert (heading in html, 'value="Yes"' in html, "badge alerts" in html) == (True, can_answer, can_answer)


async def test_it_says_since_you_last_looked_only_to_one_who_has(board, clock):
    person = await Visitor(board.http).sign_up("sam")
    await person.post("/live/overview", is_looking=True)
    assert "last looked" not in await person.page("/")
    clock.advance(3600)
    assert "Since you last looked" in await person.page("/")


async def test_the_rail_has_five_places_and_the_lobbys_old_address_still_pages(board):
    visitor = Visitor(board.http)
    places = re.search(r'id="places">.*?</ul>', await visitor.page("/"), re.DOTALL)[0]
    assert re.findall(r'class="item" href="(.*?)"', places) == ["/", "/unread", "/tasks", "/projects", "/fleet"]
    assert await visitor.page("/?before=7", 303) == "/c/lobby?before=7"
