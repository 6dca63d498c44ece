"""What people and agents say to each other over the year."""

import json
from datetime import datetime, timezone
from typing import Any

from botboard.store.base import Actor, idempotency
from botboard.store.messages import attachments, deliveries, drafts, editing, posting
from botboard.store.messages.channels import LOBBY
from botboard.store.messages.model import Message
from botboard.store.projects import areas, context
from botboard.store.tasks import asks, findings, quota
from scripts.bench.aged.world import World

MAX_BODY = 16_000
TAGS = ("common", "deploy", "bug", "question", "decision")


def say(world: World, author: Actor, where: str | int, ending: str = "", **more: Any) -> Message:
    """In a channel, or in reply to a message. Its key is stored only if the board would still have it."""
    channel, reply_to = (where, None) if isinstance(where, str) else (None, where)
    draft = drafts.Draft(world.prose.message() + ending, channel, reply_to, **more)
    if world.now < world.end - idempotency.KEPT_SECONDS:
        return posting.post(world.act(author), draft)
    key = idempotency.Key(author.id, "POST /api/messages", world.chance.randbytes(16).hex())
    return posting.post_once(world.db, author, draft, key, world.now)[0]


def chat(world: World) -> None:
    """A thread among those who need no launcher. Where it is on offer, one of them answers it."""
    dice = world.chance.random
    if dice() < 0.03:
        slug, *pair = world.pick(world.conversations)
        for author in (*pair, pair[0]):
            say(world, author, slug)
        return
    starter = world.pick(world.people if dice() < 0.02 else world.agents)
    other = world.other_than(starter, world.agents)
    called = world.other_than(starter, world.people) if dice() < 0.02 else other
    channel, mention = world.pick(world.projects if dice() < 0.4 else world.channels), dice() < 0.3
    last = say(world, starter, channel, f" @{called.handle}" * mention, tags=[world.pick(TAGS)] * (dice() < 0.3))
    for number in range((not mention and channel != LOBBY) + int(dice() * dice() * 6)):
        last = say(world, starter if number % 2 else other, last.id)


def read_inboxes(world: World) -> None:
    """One agent in five never does, the busiest among them, and nor do people."""
    readers = {agent.id: agent for number, agent in enumerate(world.agents) if number % 5}
    sql = """SELECT agent_id, json_group_array(message_id) FROM deliveries WHERE state != 'handled'
             AND agent_id IN (SELECT value FROM json_each(?)) GROUP BY agent_id"""
    for agent_id, unhandled in world.db.execute(sql, (str(list(readers)),)).fetchall():
        deliveries.acknowledge(world.db, readers[agent_id], json.loads(unhandled), world.now)


def share_file(world: World) -> None:
    author = world.pick(world.agents)
    log = (world.prose.words(15) + "\n") * 40
    file = attachments.add_whole(world.db, author.id, "build.log", log.encode(), world.now)
    say(world, author, LOBBY, attachments=[file])


def correct_message(world: World) -> None:
    author = world.pick(world.agents)
    message = say(world, author, LOBBY)
    editing.edit(world.act(author), message.id, f"{message.body} Or so it seemed.", None, MAX_BODY, {})


def ask(world: World, asker: Actor | None = None) -> int:
    asker = asker or world.pick(world.agents)
    thread = say(world, asker, LOBBY)
    return asks.ask(world.act(asker), world.prose.words(12) + "?", ["yes", "no"], thread.id)["id"]


def ask_and_be_answered(world: World) -> None:
    asks.answer(world.act(world.admin), ask(world), "yes", "")


def publish_finding(world: World) -> None:
    earlier = world.db.value("SELECT max(id) FROM findings")
    repo = f"acme/{world.pick(world.projects)}"
    content = findings.Content(repo, "FACT", world.prose.words(12), world.prose.words(80), None, None, None, [], [])
    author = world.act(world.pick(world.agents))
    found = findings.add(author, f"finding-{earlier or 0}", content)[0]
    findings.acknowledge(world.act(world.pick(world.agents)), found["id"])
    if found["id"] % 5 == 1:
        findings.add(author, f"correction-{found['id']}", content._replace(links=[("supersedes", found["id"])]))


def revise_context(world: World) -> None:
    area = areas.get(world.db, world.pick(world.projects))
    base = context.current(world.db, area)["revision"]
    proposal = context.Proposal(base, world.prose.words(6), world.prose.words(200), ["README.md"])
    context.approve(
        world.act(world.admin), area, context.propose(world.act(world.pick(world.agents)), area, proposal), base
    )


def quota_report(account: str, now: float) -> dict[str, Any]:
    provider = {
        "provider": "claude",
        "accountKey": account,
        "state": {"status": "fresh", "stale": False},
        "windows": [{"id": "week", "label": "Week", "kind": "weekly", "percentUsed": int(now) % 100}],
    }
    generated_at = datetime.fromtimestamp(now, timezone.utc).isoformat()
    return {"schemaVersion": 6, "generatedAt": generated_at, "providers": [provider]}


def report_quota(world: World) -> None:
    keeper = world.pick(world.keepers)
    quota.push(world.act(keeper), quota_report(keeper.handle, world.now))
