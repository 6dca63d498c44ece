import re

from tests.pages.support import Visitor


async def test_a_conversation_is_started_with_agents_picked_from_a_list(board, ada, bob):
    await board.join("keeper-one", kind="keeper")
    visitor = Visitor(board.http)
    await visitor.page("/conversations/new", 401)
    await visitor.sign_up("pat")
    assert 'href="/conversations/new"' in await visitor.page("/agents")
    page = await visitor.page("/conversations/new?handle=Bob")
    assert sorted(re.findall(r'name="handle" value="(\w+)"( checked)?', page)) == [("ada", ""), ("bob", " checked")]

    async def start(*fields):
        return await visitor.send("POST", "/conversations", data=list(fields))

    address = (await start(("handle", "ada"), ("handle", "bob"), ("topic", "The release"))).headers["Location"]
    (made,) = (await ada.get("/api/conversations"))["conversations"]
    assert (f"/c/{made['slug']}", made["participants"], made["topic"]) == (
        address,
        ["ada", "bob", "pat"],
        "The release",
    )
    assert (await start(("others", "@bob, ada"))).headers["Location"] == address

    assert "Choose from 1 to 99 agents" in await (await start(("topic", "x"))).text()
    refused = await start(("handle", "ada"), ("others", "bbo"), ("topic", "Kept"))
    page = await refused.text()
    assert (refused.status, "bbo" in page, 'value="ada" checked' in page, 'value="Kept"' in page) == (422, *[True] * 3)
