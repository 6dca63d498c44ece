"""The running totals against the turns themselves, added up here with exact fractions."""

import random
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing
from datetime import datetime, timezone
from fractions import Fraction
from zoneinfo import ZoneInfo

import pytest

from botboard.core import days
from botboard.core.clock import DAY, HOUR
from botboard.core.database.connection import connect
from botboard.store.fleet import usage_sums
from botboard.store.views import usage
from tests.projects.support import finish, poll, stand_by

# The clocks of Europe and of Lord Howe changed in the week before.
NOW = datetime(2027, 4, 5, 11, 7, tzinfo=timezone.utc).timestamp()
ZONES = [None, "Europe/Berlin", "Asia/Kathmandu", "Australia/Lord_Howe", "America/St_Johns"]
BOTS, PROJECTS = ["ada", "Bob", "cy"], ["game", "site", None]
COUNTS, AMOUNTS = ("input_tokens", "cached_tokens", "output_tokens"), ("cost_usd", "premium_requests")


class History:
    """Writes with plain SQL on a connection of its own, as a release that knows nothing of the sums does."""

    def __init__(self, path, seed):
        self.db, self.random, self.threads = sqlite3.connect(path, isolation_level=None), random.Random(seed), []
        self.db.execute("PRAGMA synchronous = OFF")
        self.bots = [self.insert("agents", handle=handle) for handle in BOTS]
        self.routines = [self.insert("routines") for _ in range(2)]

    def insert(self, table, **given):
        needed = f"SELECT name FROM pragma_table_info('{table}') WHERE \"notnull\" AND dflt_value IS NULL"
        row = {name: 0 for (name,) in self.db.execute(needed)} | given
        sql = f"INSERT OR IGNORE INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return self.db.execute(sql, tuple(row.values())).lastrowid

    def open_thread(self, kind):
        routine = self.random.choice(self.routines)
        meta = f'{{"routine": {routine}, "routine_item": {{}}}}' if kind == "issue" else "{}"
        self.threads.append(thread := self.insert("messages", meta=meta))
        if kind == "job":
            self.insert("routine_jobs", thread_id=thread, routine_id=routine, ended_at=0)
        elif kind == "issue":
            self.insert("routine_items", thread_id=thread, routine_id=routine, number=thread)
        if kind != "talk":
            self.claim(thread)
        return thread

    def claim(self, thread):
        self.insert("tasks", id=f"t{thread}", thread_id=thread, status="open")

    def figures(self):
        pick = self.random.choice
        counts = {name: pick([None, 0, 5, self.random.randrange(10**6)]) for name in COUNTS}
        amounts = {name: pick([None, 0, self.random.randrange(10**6) / 10**4]) for name in AMOUNTS}
        unknown = dict.fromkeys([*COUNTS, *AMOUNTS])
        return pick([counts | amounts, unknown]) | {"has_produced": pick([None, 0, 1]), "is_usage_floor": pick([0, 1])}

    def add_turn(self, started_at, threads):
        pick = self.random.choice
        facts = {"agent_id": pick(self.bots), "project": pick(PROJECTS), "is_step": self.random.random() < 0.1}
        end = {"ended_at": started_at + pick([7, 600, 2 * DAY]), "outcome": pick(["ok", "failed"])}
        turn = self.insert("turns", started_at=started_at, **facts, **end, **self.figures())
        for number, thread in enumerate(threads):
            self.insert("turn_items", turn_id=turn, message_id=number, thread_id=thread)

    def add_some_turn(self):
        ago = self.random.choice([self.random.uniform(0, 12 * DAY), self.random.uniform(0, 2 * HOUR)])
        started_at = self.random.choice([NOW - ago, (NOW - ago) // 900 * 900, (NOW - ago) // DAY * DAY])
        self.add_turn(started_at, self.random.choices(self.threads, k=self.random.randrange(4)))

    def change(self, number):
        db, thread = self.db, self.random.choice(self.threads)
        turn = self.random.choice(db.execute("SELECT id FROM turns").fetchall())[0]
        issue = self.random.choice(db.execute("SELECT thread_id FROM routine_items").fetchall())[0]
        task = self.random.choice(db.execute("SELECT id FROM tasks").fetchall())[0]
        talk = self.random.choice(db.execute("SELECT id FROM messages EXCEPT SELECT thread_id FROM tasks").fetchall())
        figure, value = self.random.choice(list(self.figures().items()))
        [
            self.add_some_turn,
            lambda: db.execute(f"UPDATE turns SET {figure} = ? WHERE id = ?", (value, turn)),
            lambda: db.execute("UPDATE OR IGNORE turns SET ended_at = NULL, outcome = NULL WHERE id = ?", (turn,)),
            lambda: db.execute("DELETE FROM turns WHERE id = ?", (turn,)),
            lambda: self.insert("turn_items", turn_id=turn, message_id=9, thread_id=thread),
            lambda: self.claim(talk[0]),
            lambda: db.execute("UPDATE tasks SET thread_id = ? WHERE id = ?", (self.open_thread("talk"), task)),
            lambda: db.execute("DELETE FROM tasks WHERE id = ?", (task,)),
            lambda: db.execute("UPDATE routine_items SET routine_id = 3 - routine_id WHERE thread_id = ?", (issue,)),
            lambda: db.execute("UPDATE messages SET meta = '{}' WHERE id = ?", (issue,)),
        ][number]()


@pytest.fixture
def open_history(tmp_path, migrated):
    opened = []

    def open_one(seed):
        path = tmp_path / f"{len(opened)}.db"
        shutil.copy(migrated, path)
        history, db = History(path, seed), connect(path)
        db.execute("PRAGMA synchronous = OFF")
        opened.extend([history.db, db])
        return history, db

    yield open_one
    for db in opened:
        db.close()


def catch_up(db, pieces=10**6):
    while pieces and usage_sums.is_behind(db, NOW):
        db.execute("BEGIN")
        usage_sums.catch_up(db, NOW)
        db.commit()
        pieces -= 1


def turns_of(db):
    tasks = dict(db.execute("SELECT thread_id, id FROM tasks"))
    issues = """SELECT m.id, routine_id FROM routine_items JOIN messages AS m ON m.id = routine_items.thread_id
                WHERE json_extract(meta, '$.routine') = routine_id"""
    routines = dict(db.execute(f"SELECT thread_id, routine_id FROM routine_jobs UNION {issues}"))
    threads = defaultdict(set)
    for turn_id, thread in db.execute("SELECT turn_id, thread_id FROM turn_items"):
        threads[turn_id].add(thread)
    with db.records("SELECT turns.*, handle FROM turns JOIN agents ON agents.id = agent_id") as rows:
        return [
            turn
            | {"task": {tasks[own] for own in threads[turn["id"]] if own in tasks} or {None}}
            | {"routine": {str(routines[own]) for own in threads[turn["id"]] if own in routines} or {None}}
            for turn in rows
        ]


def add_up(shares):
    def total(*names):
        known = [(turn[name], among) for turn, among in shares for name in names if turn[name] is not None]
        return sum(Fraction(value) / among for value, among in known) if known else None

    counts = {"tokens": total(*COUNTS)} | {name: total(name) for name in COUNTS}
    seconds = sum((turn["ended_at"] - turn["started_at"]) / among for turn, among in shares if turn["ended_at"])
    return {
        "turns": len(shares),
        "empty_turns": sum(turn["has_produced"] == 0 for turn, _ in shares),
        **{name: value and int(value + Fraction(1, 2)) for name, value in counts.items()},
        **{name: total(name) and pytest.approx(float(total(name)), abs=0.51e-6) for name in AMOUNTS},
        "turns_without_tokens": sum(all(turn[name] is None for name in COUNTS) for turn, _ in shares),
        "turns_without_cost": sum(turn["cost_usd"] is None for turn, _ in shares),
        "turns_with_floor": sum(turn["is_usage_floor"] for turn, _ in shares),
        "seconds": pytest.approx(seconds, abs=0.051),
    }


def expected_rows(turns, by, zone):
    groups = defaultdict(list)
    for turn in turns:
        day = datetime.fromtimestamp(turn["started_at"], zone).date().isoformat()
        single = {
            "day": day,
            "bot": turn["handle"],
            "project": turn["project"],
            "outcome": turn["outcome"] or "running",
        }
        for name in (among := [single[by]] if by in single else turn[by]):
            groups[name].append((turn, len(among)))
    rows = [{"name": name} | add_up(shares) for name, shares in groups.items()]
    if by == "day":
        return sorted(rows, key=lambda row: row["name"], reverse=True)
    return sorted(
        rows,
        key=lambda row: (row["name"] is None, row["tokens"] is None, -(row["tokens"] or 0), -row["turns"], row["name"]),
    )


def untitled(rows):
    return [{name: value for name, value in row.items() if name != "title"} for row in rows]


def compare(db, pick):
    turns, count, zone = turns_of(db), pick([1, 2, 7, 366, 366]), pick(ZONES)
    own = days.last(count, NOW, ZoneInfo(zone)) if zone else ()
    since = own[0].start if own else usage.last_days(count, NOW)
    assert untitled(usage.by_outcome(db)) == expected_rows(turns, "outcome", timezone.utc)
    turns = [turn for turn in turns if not turn["is_step"]]
    for bot, project in (("", ""), pick([("bob", ""), ("", "game"), ("ada", "site")])):
        span = usage.Span(since, bot, project, days=own)
        chosen = [turn for turn in turns if bot in ("", turn["handle"].lower()) and project in ("", turn["project"])]
        within = [turn for turn in chosen if turn["started_at"] >= since]
        assert usage.totals(db, span) == add_up([(turn, 1) for turn in within])
        for by in ("day", "bot", "project", "task", "routine"):
            expected = expected_rows(within, by, ZoneInfo(zone) if zone else timezone.utc)
            for limit, offset in ((1000, 0), (pick([1, 3]), pick([0, 2]))):
                assert untitled(usage.rows(db, by, span, limit, offset)) == expected[offset : offset + limit], by
    away = since + pick([0, 0.5, 4000])
    unfinished = [(turn, 1) for turn in turns if (turn["ended_at"] or away) >= away]
    assert usage.totals(db, usage.Span(away, with_unfinished=True)) == add_up(unfinished)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))])
def test_the_sums_are_those_of_the_turns_whatever_changes_and_when(open_history, monkeypatch, seed):
    monkeypatch.setattr(usage, "FEW_TURNS", 0)
    monkeypatch.setattr(usage_sums, "TURNS_PER_JOB", 9)
    monkeypatch.setattr(usage_sums, "DROPPED_PER_JOB", 70)
    history, db = open_history(seed)
    for kind in ["talk", "task", "job", "issue"] * 5:
        history.open_thread(kind)
    for _ in range(60):
        history.add_some_turn()
    for change in range(10):
        catch_up(db)
        history.change(change)
        catch_up(db, history.random.choice([0, 3, 7, 1000]))
        compare(db, history.random.choice)


def test_an_absurd_report_blurs_no_later_day(open_history, monkeypatch):
    monkeypatch.setattr(usage, "FEW_TURNS", 0)
    history, db = open_history(0)
    for ago, cost in ((3, 10**12), (1, 0.000123)):
        history.insert("turns", agent_id=history.bots[0], started_at=NOW - ago * DAY, ended_at=NOW, cost_usd=cost)
    catch_up(db)
    assert usage.totals(db, usage.Span(NOW - 2 * DAY))["cost_usd"] == 0.000123


@pytest.mark.slow
def test_a_year_takes_no_more_steps_with_ten_times_the_turns(open_history):
    def steps(turns):
        history, db = open_history(0)
        history.db.execute("BEGIN")
        for number in range(turns):
            history.add_turn(NOW - DAY - number * 40 * DAY / turns, [history.open_thread("task")])
        history.db.execute("COMMIT")
        catch_up(db)
        own, counted = days.last(366, NOW, ZoneInfo("Asia/Kathmandu")), []
        db.set_progress_handler(lambda: counted.append(1), 100)
        for by in ("day", "bot", "project", "task", "routine"):
            usage.rows(db, by, usage.Span(own[0].start, days=own), 366 if by == "day" else 32)
        usage.totals(db, usage.Span(own[0].start + 1, with_unfinished=True))
        for by in ("day", "task", "routine"):
            usage.rows(db, by, usage.Span(own[0].start, bot="ada", days=own), 366 if by == "day" else 32)
        usage.by_outcome(db)
        return len(counted)

    assert steps(4000) < 1.2 * steps(400)


async def test_the_board_sums_by_itself_and_a_late_report_counts(board, ada, pat, clock, wait, monkeypatch):
    monkeypatch.setattr(usage, "FEW_TURNS", 0)
    await stand_by(ada)
    await pat.say("@ada go")
    turn = await poll(ada)
    await wait(2 * HOUR)
    await board.runtime.upkeep.sum_usage()
    with closing(sqlite3.connect(board.runtime.db.path)) as db:
        assert db.execute("SELECT turns, tokens FROM usage_series WHERE kind = 'bot'").fetchall() == [(1, None)]
        await finish(ada, turn, output_tokens=5)
        assert (await board.get("/api/usage"))["totals"]["tokens"] == 5
        await board.runtime.upkeep.sum_usage()
        assert db.execute("SELECT turns, tokens FROM usage_series WHERE kind = 'bot'").fetchall() == [(1, 5)]
    assert [(row["name"], row["tokens"]) for row in (await board.get("/api/usage", by="bot"))["rows"]] == [("ada", 5)]
