"""Keepers and launchers that are driven by hand, and do as the board orders."""

from tests.fleet.support import on_box, report
from tests.projects.support import finish, poll, stand_by


def set_target(manager, project="game", expect=200, **target):
    return manager.call("PUT", f"/api/projects/{project}/target", target, expect=expect)


class Farm:
    def __init__(self, board, clock, admin):
        self.board, self.clock, self.admin = board, clock, admin
        self.keepers, self.reports = {}, {}
        # By handle: every bot's caller, the box of each that is up, their open turns, and what their checkouts hold.
        self.bots, self.up, self.turns, self.unpushed = {}, {}, {}, {}
        # Boxes whose keepers are dead, and those on which no bot stays up.
        self.dead, self.broken = set(), set()
        self._tasks, self._obeyed = 0, set()

    async def add_box(self, name, max_bots=4, approved=True, **fields):
        self.keepers[name] = await self.board.join(f"keeper-{name}", kind="keeper")
        usual = {"harnesses": ["claude"], "resources": {}, "new_bots": {"max_bots": max_bots}, "sandbox_obstacle": ""}
        self.reports[name] = usual | fields
        await report(self.keepers[name], name, **self.reports[name])
        if approved:
            await self.admin.post(f"/api/fleet/hosts/{name}/approve")

    async def add_tasks(self, count=1, channel="game", **fields):
        for _ in range(count):
            self._tasks += 1
            await self.admin.post("/api/tasks", 201, id=f"t{self._tasks}", title="Paint", channel=channel, **fields)

    async def step(self, seconds=2, polls=True):
        """Time passes, the board decides, keepers obey, and idle bots ask for work."""
        for part in [30] * (seconds // 30) + [seconds % 30] * bool(seconds % 30):
            self.clock.advance(part)
            for handle, turn in self.turns.items():
                await self.bots[handle].post(f"/api/turns/{turn['id']}/heartbeat")
            await self.board.runtime.scaler.look()
            for name in sorted(self.keepers.keys() - self.dead):
                await self._tend(name)
            for handle in sorted(self.up.keys() - self.turns.keys()) if polls else ():
                if turn := await poll(self.bots[handle], unpushed=self.unpushed.get(handle, "")):
                    self.turns[handle] = turn

    async def finish(self, *handles, status="done"):
        """Their runs, or all. Each takes the task that it was offered to that status."""
        for handle in handles or list(self.turns):
            bot, turn = self.bots[handle], self.turns.pop(handle)
            if task := turn["items"][0]["why"] in ("offer", "backlog") and turn["items"][0]["message"]["meta"].get(
                "task"
            ):
                await bot.post(f"/api/tasks/{task}/claim")
                await bot.post(f"/api/tasks/{task}/update", status=status, body="So.")
            await finish(bot, turn)

    async def log(self):
        events = (await self.admin.get("/api/scaling/events", limit=200, max_bytes=10**6))["events"]
        return [(event["action"], event["bot"], event["reason"]) for event in reversed(events)]

    async def serving(self):
        listed = (await self.admin.get("/api/scaling/projects"))["projects"]
        return {own["project"]: own["up"] for own in listed}

    async def wait_of(self, task_id):
        return (await self.admin.get(f"/api/tasks/{task_id}"))["wait"]

    async def gauge(self, name="waiting_work"):
        lines = (await self.board.text("/metrics")).splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(f"botboard_{name} "))

    async def _tend(self, name):
        problems = {}
        for order in (await self.keepers[name].get(f"/api/fleet/hosts/{name}/orders"))["want"]:
            handle, run = order["handle"], order["run"] and self.reports[name].get("phase", "up") == "up"
            if run and name in self.broken:
                problems[handle] = "will not stay up\nno such flag"
            elif run and (handle not in self.up or (order["restart"] and order["order"] not in self._obeyed)):
                self._obeyed.add(order["order"])
                bot = self.bots[handle] = self.bots.get(handle) or await self.board.join(handle)
                profile = {"pool": True, "watch": ["all", "help"], "steps": True, "session_scope": "work"}
                await stand_by(bot, host=name, harness=order["harness"], confined=bool(order.get("sandbox")), **profile)
                self.up[handle] = name
            elif not run and handle in self.up and handle not in self.turns:
                await self.bots[handle].call("DELETE", "/api/me/standby", {"launcher": self.bots[handle].launcher})
                del self.up[handle]
        crew = [on_box(handle=handle) for handle, box in self.up.items() if box == name]
        kinds = dict.fromkeys(problems, "down")
        await report(self.keepers[name], name, bots=crew, problems=problems, problem_kinds=kinds, **self.reports[name])
