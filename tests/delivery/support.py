"""A real remote, a project that delivers into it, and bots whose model is a shell script."""

import json

from tests.keeper.bots import commit, git, make_repository
from tests.support.process import wait_until

# What a bot does for each `why` is in a file of HOME, by task or for all. It notes every run.
DISPATCH = r"""
why=$(sed 's/.*"items": \[{"why": "\([a-z]*\)".*/\1/; s/backlog/offer/' "$BOT_TURN_FILE"); task=${BOT_TASK:-request}
echo "$why $task $BOT_BOARD_HANDLE $PWD" >> "$HOME/runs"
for script in "$HOME/$why-$task" "$HOME/$why"; do [ -e "$script" ] && exec sh -e "$script"; done; exit 0
"""
SUBMIT = 'git add --all; git commit -qm "Work on $BOT_TASK"; botboard task submit "$BOT_TASK" --body "Made $BOT_TASK."'
BUILD = f'botboard task claim "$BOT_TASK"; echo "$BOT_TASK" > "$BOT_TASK.txt"; {SUBMIT}'
SCRIPTS = {
    "offer": BUILD,
    "review": 'botboard task approve "$BOT_TASK" --body "Read it."',
    "children": 'botboard task done "$BOT_TASK" --body "All in."',
}
# It fails on a file named `bad`, and on `left` and `right` together.
CHECK = "echo checking; ! ls bad 2>/dev/null && ! { [ -e left ] && [ -e right ]; }"
DIAMOND = [
    {"id": "top", "title": "Join them", "depends_on": ["one", "two", "three"]},
    {"id": "root", "title": "Lay the ground"},
    *({"id": name, "title": f"Build {name}", "depends_on": ["root"]} for name in ("one", "two", "three")),
]


class Shop:
    def __init__(self, box):
        self.box, self.person = box, box.person
        self.checkout = make_repository(box.home / "shop", {"README": "A shop.\n", ".gitignore": ".env\ndeps/\n"})
        self.remote = box.home / "shop.git"
        git(box.home, "clone", "--quiet", "--bare", self.checkout, self.remote)
        git(self.checkout, "remote", "add", "origin", self.remote)
        project = {"slug": "shop", "name": "Shop", "purpose": "Sells.", "repositories": [{"url": str(self.remote)}]}
        self.person.request("POST", "/api/projects", body=project)
        self.configure(mode="merge", check=CHECK)
        self.teach(**SCRIPTS)

    def configure(self, **delivery):
        self.person.request("PATCH", "/api/projects/shop", body={"delivery": delivery})

    def teach(self, box=None, **scripts):
        for name, script in scripts.items():
            ((box or self.box).home / name.replace("_", "-")).write_text(script)

    def start(self, *names, box=None, **variables):
        return [(box or self.box).start_script(DISPATCH, name=name, **variables) for name in names]

    def add(self, task_id="t", **fields):
        return self.post("", id=task_id, title=f"Make {task_id}", channel="shop", **fields)["task"]

    def post(self, path, **fields):
        return self.person.request("POST", f"/api/tasks{path}", body=fields)

    def plan(self, pieces):
        self.teach(offer_request=f"botboard task plan $BOT_TURN_MESSAGE - <<'END'\n{json.dumps(pieces)}\nEND")

    def task(self, task_id="t"):
        return self.person.request("GET", f"/api/tasks/{task_id}")["task"]

    def change(self, task_id="t"):
        return self.person.request("GET", f"/api/tasks/{task_id}/change")["change"]

    def when(self, status, task_id="t", stage=None, seconds=60):
        """The task, once it has that status and no turn on it is open."""

        def found():
            task = next(
                iter(own for own in self.person.request("GET", "/api/tasks")["tasks"] if own["id"] == task_id), None
            )
            is_there = task and task["status"] == status and stage in (None, (task["change"] or {}).get("stage"))
            return is_there and all(turn["outcome"] for turn in self.turns(task_id)) and task

        try:
            return wait_until(found, seconds, pause=0.05)
        except AssertionError:
            raise AssertionError("\n".join(process.output() for process in self.box.started)) from None

    def turns(self, task_id="t"):
        return self.person.request("GET", "/api/turns", {"task": task_id})["turns"][::-1]

    def prompt(self, why, task_id="t"):
        return self.box.prompt([turn for turn in self.turns(task_id) if turn["cause"] == why][-1])

    def runs(self):
        return [line.split() for line in self.box.written("runs").splitlines()]

    def queue(self):
        return self.person.request("GET", "/api/attention")["items"]

    def main(self, *words):
        return git(self.remote, *words or ("ls-tree", "--name-only", "main")).split()

    def push(self, contents):
        """As a person would, from outside."""
        git(self.checkout, "pull", "--quiet", "origin", "main")
        commit(self.checkout, contents)
        git(self.checkout, "push", "--quiet", "origin", "main")
