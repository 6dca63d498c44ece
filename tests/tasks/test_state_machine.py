"""Both vocabularies at random on the same tasks, against a model of who has what."""

import json
from dataclasses import dataclass

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from botboard.core.errors import Conflict, Forbidden
from botboard.store.base import Act, agents
from botboard.store.tasks import claims, lifecycle, notices, records
from botboard.store.tasks.model import ACTIVE, ENDED, SETTABLE, STATUSES
from botboard.store.tasks.workboard import lifecycle as work
from botboard.store.tasks.workboard import planning, states, upkeep

LEASE = 60
WAITS_FOR = {"a": None, "b": "a"}
tasks, handles = st.sampled_from(["a", "a", "b"]), st.sampled_from(["ada", "bob"])


@dataclass
class Model:
    status: str = "open"
    owner: str | None = None
    assigner: str | None = None
    expires: float | None = None
    stale: bool = False


def test_both_vocabularies_agree_with_the_model(db):
    used = set()

    class Machine(RuleBasedStateMachine):
        @initialize(has_expired=st.sampled_from([None, False, True]))
        def start(self, has_expired):
            self.now, self.models = 1000.0, {name: Model() for name in WAITS_FOR}
            self.ousted = dict.fromkeys(WAITS_FOR)
            db.execute("BEGIN")
            for handle in ("ada", "bob"):
                agents.register(db, handle, "", "", 0)
            planning.start_run(self.act("ada"), "run", run_id="r")
            for name, prerequisite in WAITS_FOR.items():
                contract = dict.fromkeys(planning.REQUIRED, "x")
                planning.add(
                    self.act("ada"), "r", name, dependencies=[prerequisite] if prerequisite else [], **contract
                )
            notices.open_missing_threads(db, self.now)
            # Chance alone seldom gets as far as a claim that has expired.
            if has_expired is not None:
                self.claim("a", "ada")
                self.time_passes(LEASE * has_expired)

        def teardown(self):
            db.rollback()

        def act(self, handle):
            return Act(db, agents.actor_named(db, handle), self.now)

        def attempt(self, verb, handle, task, allowed, *arguments, **after):
            """The verb succeeds exactly when the model allows it, and a refusal writes nothing."""
            before = db.total_changes
            try:
                verb(self.act(handle), task, *arguments)
            except (Conflict, Forbidden):
                assert not allowed
                assert db.total_changes == before
            else:
                assert allowed
                used.add(verb)
                if verb in (lifecycle.release, work.retry):
                    self.ousted[task] = self.models[task].owner if self.models[task].owner != handle else None
                elif verb is lifecycle.hand_off:
                    self.ousted[task] = handle
                vars(self.models[task]).update(after)

        def is_ousted(self, task, handle):
            return self.ousted[task] == handle != self.models[task].owner

        def is_pending(self, task):
            return bool(WAITS_FOR[task]) and self.models[WAITS_FOR[task]].status != "done"

        def is_expired(self, task):
            return self.models[task].status in ACTIVE and self.models[task].expires <= self.now

        def is_live(self, task, handle):
            return (
                self.models[task].status in ACTIVE and self.models[task].owner == handle and not self.is_expired(task)
            )

        def state(self, task):
            model = self.models[task]
            ending = {"done": "completed", "cancelled": "cancelled", "blocked": "blocked"}.get(model.status)
            waiting = "pending" if self.is_pending(task) else "ready"
            return ending or (
                "stale" if model.stale else {"open": waiting, "assigned": "launched"}.get(model.status, "running")
            )

        def is_workable(self, task, handle):
            return self.state(task) in ("ready", "launched", "running") and self.models[task].owner in (None, handle)

        @rule(seconds=st.sampled_from([1, LEASE]))
        def time_passes(self, seconds):
            self.now += seconds

        @rule(task=tasks, handle=handles, to=handles)
        def assign(self, task, handle, to):
            model = self.models[task]
            allowed = self.state(task) == "ready" or (
                model.status == "assigned" and handle in (model.owner, model.assigner)
            )
            allowed &= handle == model.assigner or (not self.is_ousted(task, handle) and handle in ("ada", model.owner))
            self.attempt(lifecycle.assign, handle, task, allowed, None, to, **vars(Model("assigned", to, handle)))

        @rule(task=tasks, handle=handles)
        def claim(self, task, handle):
            model = self.models[task]
            allowed = self.state(task) == "ready" or (model.status == "assigned" and model.owner == handle)
            after = Model("in_progress", handle, model.assigner, self.now + LEASE)
            self.attempt(lifecycle.claim, handle, task, allowed, None, LEASE, **vars(after))

        @rule(task=tasks, handle=handles)
        def renew(self, task, handle):
            self.attempt(
                lifecycle.renew, handle, task, self.is_live(task, handle), None, LEASE, expires=self.now + LEASE
            )

        @rule(task=tasks, handle=handles)
        def reclaim(self, task, handle):
            after = Model("in_progress", handle, None, self.now + LEASE)
            self.attempt(lifecycle.reclaim, handle, task, self.is_expired(task), None, LEASE, **vars(after))

        @rule(task=tasks, handle=handles, expired=st.booleans())
        def release(self, task, handle, expired):
            is_mine = self.is_live(task, handle) or (self.models[task].status, self.models[task].owner) == (
                "assigned",
                handle,
            )
            self.attempt(
                lifecycle.release,
                handle,
                task,
                self.is_expired(task) if expired else is_mine,
                None,
                expired,
                **vars(Model()),
            )

        @rule(task=tasks, handle=handles, status=st.sampled_from(STATUSES))
        def update(self, task, handle, status):
            model = self.models[task]
            allowed = status in SETTABLE[model.status] and (model.status not in ACTIVE or self.is_live(task, handle))
            allowed &= not self.is_ousted(task, handle) and handle in ("ada", model.owner)
            expires = None if status in ENDED else model.expires
            self.attempt(lifecycle.update, handle, task, allowed, None, status, "why", status=status, expires=expires)

        @rule(task=tasks, handle=handles)
        def hand_off(self, task, handle):
            to = "bob" if handle == "ada" else "ada"
            self.attempt(
                lifecycle.hand_off,
                handle,
                task,
                self.is_live(task, handle),
                None,
                to,
                "x",
                **vars(Model("assigned", to, handle)),
            )

        @rule(task=tasks, handle=handles)
        def bind(self, task, handle):
            status = "assigned" if self.state(task) == "ready" else self.models[task].status
            self.attempt(work.bind, "ada", task, self.is_workable(task, handle), handle, status=status, owner=handle)

        @rule(task=tasks, handle=handles)
        def work_claim(self, task, handle):
            status = "review" if self.models[task].status == "review" else "in_progress"
            after = {"status": status, "owner": handle, "expires": self.now + LEASE}
            self.attempt(work.claim, handle, task, self.is_workable(task, handle), handle, None, 1, **after)

        @rule(task=tasks, handle=handles)
        def heartbeat(self, task, handle):
            allowed = self.state(task) == "running" and self.models[task].owner == handle
            self.attempt(work.heartbeat, handle, task, allowed, handle, 1, expires=self.now + LEASE)

        @rule(task=tasks, handle=handles)
        def complete(self, task, handle):
            owner = self.models[task].owner
            self.attempt(
                work.complete,
                handle,
                task,
                self.is_workable(task, handle) and handle in ("ada", owner),
                "x",
                owner and handle,
                status="done",
                expires=None,
            )

        @rule(task=tasks)
        def block(self, task):
            allowed = self.is_workable(task, self.models[task].owner)
            self.attempt(work.block, "ada", task, allowed, "x", "y", status="blocked", expires=self.now)

        @rule(task=st.just("b"))
        def cancel(self, task):
            self.attempt(
                work.cancel, "ada", task, self.state(task) != "completed", "x", status="cancelled", expires=None
            )

        @rule(task=tasks)
        def retry(self, task):
            allowed = self.state(task) in ("blocked", "stale") and not self.is_live(task, "bob")
            self.attempt(work.retry, "ada", task, allowed, **vars(Model()))

        @rule()
        def reconcile(self):
            expected = [task for task in self.models if self.state(task) == "running" and self.is_expired(task)]
            assert upkeep.reconcile(self.act("ada"))["stale"] == expected
            for task in expected:
                self.models[task].stale = True
                used.add(upkeep.reconcile)

        @invariant()
        def the_store_is_the_model_and_each_revision_has_its_event(self):
            assert claims.claim_next(self.act("ada"), [], LEASE) is None
            for name, model in self.models.items():
                task = records.get(db, name)
                assert (
                    Model(task.status, task.assignee, task.assigner, task.claim_expires_at, task.stale_at is not None)
                    == model
                )
                assert (states.state(task), states.agent_of(task)) == (self.state(name), model.owner)
                events = db.execute(
                    "SELECT revision, data FROM task_events WHERE task_id = ? ORDER BY id", (name,)
                ).fetchall()
                assert [revision for revision, _ in events] == list(range(1, task.revision + 1))
                assert json.loads(events[-1][1])["after"]["assignee_id"] == model.owner

    run_state_machine_as_test(Machine, settings=settings(max_examples=250, stateful_step_count=30))
    assert len(used) == 15
