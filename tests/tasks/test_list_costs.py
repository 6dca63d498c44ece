"""Lists of tasks against a plain filter and sort, and what they cost beside a long history."""

import random
import re
from collections import Counter
from itertools import islice, product

import pytest

from botboard.store.base import Act, agents
from botboard.store.messages import channels
from botboard.store.tasks import details, lifecycle, listing, records
from botboard.store.tasks.listing import START, Filters, Scope
from botboard.store.tasks.model import ENDED, STATUSES
from botboard.store.tasks.workboard import upkeep
from tests.support.costs import steps_of

SINGLE = [Filters(), Filters(owner="ada"), Filters(label="bug"), Filters(repo="o/ship")]
PAGE = 3


@pytest.fixture
def add(db):
    """Each call adds tasks that are later than those before, and gives all that there are."""
    chance, ids = random.Random(1), []
    people = [agents.actor_named(db, agents.register(db, name, "bot", "", 0)[0]["handle"]) for name in ("ada", "bob")]
    for slug in ("one", "two", "three"):
        channels.open_channel(db, people[0], slug, "", 0)

    def add(count, statuses=STATUSES):
        for _ in range(count):
            act, status = Act(db, chance.choice(people), len(ids) // 2), chance.choice(statuses)
            given = {
                "title": chance.choice(["Paint", "Sail"]),
                "priority": chance.randrange(3),
                "repo": chance.choice(["o/ship", "O/Ship", "o/boat", ""]),
                "labels": chance.sample(["bug", "chore"], chance.randrange(3)),
            }
            ids.append(details.create(act, f"t{len(ids)}", chance.choice(["one", "two", ""]), given).task.id)
            if status == "assigned":
                lifecycle.assign(act, ids[-1], None, "ada")
            elif status != "open":
                lifecycle.claim(act, ids[-1], None, 10**4)
                if status != "in_progress":
                    lifecycle.update(act, ids[-1], None, status, "So.")
        return [records.get(db, own) for own in ids]

    return add


def passes(task, filters, scope):
    repo = (task.repo or "").lower()
    return (
        filters.status in (None, task.status)
        and filters.owner in ("", task.assignee)
        and filters.repo in ("", repo)
        and filters.label in ("", *task.labels)
        and filters.q in task.title.lower()
        and (
            not scope or task.channel in scope.channels or task.thread_id in scope.threads or repo in scope.repositories
        )
    )


def test_every_filter_lists_and_counts_what_a_plain_look_finds(db, add):
    tasks = add(120)
    # Its threads are of tasks that its channel or its repository has too, and of some that neither has.
    wide = Scope(["three"], [task.thread_id for task in tasks[:30]], ["o/ship", "O/SHIP"])
    mixed = [
        *SINGLE,
        Filters(owner="bob", label="bug", repo="o/ship"),
        Filters(label="chore", q="ail"),
        Filters(q="ail"),
    ]
    scopes = [None, Scope(["one", "two"], wide.threads), wide]
    for given, status, scope in product(mixed, (None, *STATUSES), scopes):
        filters = given._replace(status=status, channel="any" if scope else "")
        wanted = sorted((task for task in tasks if passes(task, filters, scope)), key=listing.position)
        assert [own["id"] for own, _ in listing.tasks(db, START, filters, 0, scope)] == [own.id for own in wanted]
        if status:
            wanted.sort(key=lambda task: listing.position(task)[status in ENDED :])
            first = listing.column(db, filters, START, PAGE, scope)
            rest = listing.column(db, filters, listing.position(first[-1]), 999, scope) if first else []
            assert (first + rest, listing.count(db, filters, scope)) == (wanted, len(wanted))
    assert listing.counts(db) == Counter(task.status for task in tasks)
    db.execute("PRAGMA foreign_keys = OFF")
    db.execute("DELETE FROM tasks WHERE status = 'done'")
    assert listing.counts(db) == Counter(task.status for task in tasks if task.status != "done")


def test_to_choose_from_the_id_comes_first_then_what_is_unfinished(db, add):
    tasks = add(20)[::-1]
    assert listing.matching(db, "", 15) == sorted(tasks, key=lambda task: task.status in ENDED)[:15]
    ended = next(task for task in tasks if task.status in ENDED)
    db.execute("UPDATE tasks SET title = ?", (f"Like {ended.id}",))
    found = [task.id for task in listing.matching(db, ended.id, 99)]
    assert (found[0], len(found)) == (ended.id, 20)


@pytest.mark.slow
def test_lists_take_no_more_steps_with_ten_times_the_ended_tasks(db, add, monkeypatch):
    monkeypatch.setattr(listing, "COUNT_CAP", PAGE)
    project = Scope(["one"], [1], ["o/ship"])

    def board(given, scope):
        for status in STATUSES:
            listing.column(db, given._replace(status=status), START, PAGE, scope)
            listing.count(db, given._replace(status=status), scope)
        list(islice(listing.tasks(db, START, given, 0, scope), PAGE))

    def costs():
        condition, parameters = listing.unfinished_within(project)
        return [
            *(steps_of(db, lambda given=given: board(given, None)) for given in SINGLE),
            steps_of(db, lambda: board(Filters(channel="one"), project)),
            steps_of(db, lambda: db.execute(f"SELECT id FROM tasks AS t WHERE {condition}", parameters).fetchall()),
            steps_of(db, lambda: listing.matching(db, "", PAGE)),
            steps_of(db, lambda: upkeep.collect(Act(db, agents.actor_named(db, "ada"), 0), 0)),
        ]

    add(20)
    add(60, ENDED)
    young = costs()
    add(540, ENDED)
    assert [aged / before for aged, before in zip(costs(), young, strict=True) if aged > 1.2 * before] == []


def test_a_search_by_title_reads_an_index_that_has_the_titles(db):
    statements = []
    db.set_trace_callback(statements.append)
    list(listing.tasks(db, START, Filters(q="hull"), 0))
    list(listing.tasks(db, START, Filters("done", q="hull"), 0))
    listing.column(db, Filters("done", q="hull"), (0, 0, ""), PAGE, None)
    db.set_trace_callback(None)
    plans = [db.execute(f"EXPLAIN QUERY PLAN {sql}").fetchone()[3] for sql in statements]
    indexes = [re.search(r"INDEX (\w+)", plan)[1] for plan in plans]
    assert ["title" in db.column("SELECT name FROM pragma_index_info(?)", (own,)) for own in indexes] == [True] * 3


async def test_a_filtered_column_says_where_its_count_stops(board, ada, monkeypatch):
    monkeypatch.setattr(listing, "COUNT_CAP", 6)
    monkeypatch.setattr("botboard.pages.task_board.PER_COLUMN", 2)
    for _ in range(8):
        await ada.post("/api/tasks", 201, title="Paint", labels=["bug"])
    assert "All 8<" in await board.text("/tasks")
    assert "All 6+<" in await board.text("/tasks?label=bug")
