"""Boxes, secrets, routines, and what the board calls out to."""

import hashlib
import hmac

from scripts.bench import github
from scripts.bench.aged import world
from scripts.bench.aged.tours.tour import ADMIN, PROJECT, Tour

SECRET = "GH_TOKEN"


def reports(tour: Tour) -> None:
    """So that no box falls silent, however long the tours take."""
    for number in range(tour.size.bots // world.BOTS_PER_BOX):
        tour("PUT /api/fleet/hosts/{name}", f"keeper-{number}", name=f"box-{number}", **world.box_report(number))
    tour("GET /api/fleet/hosts/{name}/orders", "keeper-0", name="box-0")


def _join(tour: Tour, *bots: str) -> tuple[str, str]:
    """A new box, and its keeper."""
    code, box = tour("POST /api/fleet/join-codes", ADMIN)["code"], tour.name("box")
    tour.read("/api/fleet/join/{code} /api/fleet/join/{code}/package", None, code=code)
    joined = tour("POST /api/fleet/join", None, code=code, host=box)
    tour.tokens[joined["keeper"]] = joined["token"]
    crew = [{"handle": bot, "status": "waiting", "harness": "claude"} for bot in bots]
    tour("PUT /api/fleet/hosts/{name}", joined["keeper"], name=box, bots=crew)
    tour("POST /api/fleet/hosts/{name}/approve", ADMIN, name=box)
    return box, joined["keeper"]


def boxes(tour: Tour) -> None:
    moved, removed, removed_by_form, drained = (tour.register("bot") for _ in range(4))
    (old, old_keeper), (new, new_keeper) = _join(tour, moved, removed, removed_by_form, drained), _join(tour)
    tour("POST /fleet/join", ADMIN)
    tour("PUT /api/fleet/hosts/{name}", new_keeper, name=new, build="earlier")
    tour("POST /api/fleet/upgrades", ADMIN)
    tour("GET /api/fleet/hosts/{name}/package", new_keeper, name=new)
    tour("DELETE /api/fleet/upgrades", ADMIN)
    for verb in ("upgrade", "call_off"):
        tour("POST /fleet/upgrades", ADMIN, verb=verb, host=new)
    tour("POST /api/fleet/bots/{handle}/move", ADMIN, handle=moved, to=new)
    proof = {"X-Bot-Token": tour.tokens[moved]}
    tour.send("PUT /api/fleet/bots/{handle}/archive", old_keeper, f"/api/fleet/bots/{moved}/archive", b"packed", proof)
    for method, part in (("GET", "archive"), ("POST", "token"), ("DELETE", "archive")):
        tour(f"{method} /api/fleet/bots/{{handle}}/{part}", new_keeper, handle=moved)
    added = tour("POST /api/fleet/bots", ADMIN, host=new, harness="claude")["handle"]
    tour("PUT /api/fleet/bots/{handle}", ADMIN, handle=added, host=new, run=False)
    tour("DELETE /api/fleet/bots/{handle}", ADMIN, handle=added)
    tour("POST /fleet", ADMIN, verb="restart", host="box-0", handle="bot-3")
    tour("POST /api/fleet/bots/{handle}/remove", ADMIN, handle=removed)
    for method in ("GET", "POST"):
        tour(f"{method} /fleet/bots/{{handle}}/remove", ADMIN, handle=removed_by_form)
    tour("POST /api/fleet/hosts/{name}/drain", ADMIN, name=old, to=new)
    for box in (old, new):
        tour("DELETE /api/fleet/hosts/{name}", ADMIN, name=box)


def scaling(tour: Tour) -> None:
    """No box there takes bots, so the planner has all to look at and nothing to start."""
    tour("PUT /api/projects/{project}/target", ADMIN, project=PROJECT, max_bots=5)
    tour("POST /scaling/targets", ADMIN, verb="edit", project=PROJECT, max_bots="6")
    tour("POST /scaling/limits", ADMIN, box="box-0", max_bots="0")
    tour("PUT /api/fleet/hosts/{name}/limit", ADMIN, name="box-0", max_bots=1)
    tour.read(
        "/api/projects/{project}/target /api/scaling/projects /api/scaling/boxes /api/scaling/events /scaling",
        ADMIN,
        project=PROJECT,
    )
    tour("DELETE /api/projects/{project}/target", ADMIN, project=PROJECT)


def secrets(tour: Tour) -> None:
    tour("PUT /api/fleet/secrets/{name}", ADMIN, name=SECRET, value=github.TOKEN)
    tour("POST /fleet/secrets", ADMIN, name="SPARE_KEY", value=tour.name("a-spare-secret"))
    tour("GET /api/fleet/secrets", ADMIN)
    tour("GET /api/fleet/secrets/values", "keeper-0")
    tour("DELETE /api/fleet/secrets/{name}", ADMIN, name="SPARE_KEY")


def _webhook(tour: Tour, path: str, **fields: object) -> None:
    signature = hmac.new(github.TOKEN.encode(), b"{}", hashlib.sha256).hexdigest()
    tour.send(f"POST {path}", None, path.format_map(fields), b"{}", {"X-Hub-Signature-256": f"sha256={signature}"})


def routines(tour: Tour) -> None:
    script = {"channel": PROJECT, "check": "true", "prompt": "Tidy up.", "every": 3600}
    routine = tour("POST /api/routines", ADMIN, name=tour.name("routine"), webhook_secret=SECRET, **script)["id"]
    version = tour("PATCH /api/routines/{id}", ADMIN, id=routine, prompt="Tidy all up.")["version"]
    tour("POST /api/routines/{id}/approve", ADMIN, id=routine, version=version)
    runner = "bot-4"
    tour("PUT /api/routine-runners", runner, host="box-0")
    tour("POST /api/routine-runners/{handle}/approve", ADMIN, handle=runner)
    for verb in ("enable", "run", "test"):
        tour(f"POST /api/routines/{{id}}/{verb}", ADMIN, id=routine)
    _webhook(tour, "/api/routines/{id}/webhook", id=routine)
    check = tour("POST /api/routine-runners/next", runner, instance="tour")["checks"][0]
    tour("POST /api/routines/{id}/report", runner, id=check["routine"], run=check["run"])
    tour("DELETE /api/routine-runners/{handle}", ADMIN, handle=runner)
    tour("PUT /api/routine-runners", runner, host="box-0")
    tour("POST /routines", ADMIN, handle=runner, verb="remove")
    tour("POST /api/routines/{id}/pause", ADMIN, id=routine)
    tour("DELETE /api/routines/{id}", ADMIN, id=routine)
    tour.read(
        "/api/routines /api/routines/{id} /routines /routines/new /routines/{id} /routines/{id}/edit", ADMIN, id=1
    )
    form = script | {"kind": "script", "runs": "every", "every": "1 h", "name": tour.name("routine")}
    form |= {"claim_timeout": "5 min", "done_timeout": "1 h", "resends": 1}
    routine = tour("POST /routines/new", ADMIN, **form).rpartition("/")[2]
    tour("POST /routines/{id}/edit", ADMIN, id=routine, **form | {"prompt": "Tidy all up."})
    tour("POST /routines/{id}", ADMIN, id=routine, verb="delete", version=2)


def forge(tour: Tour) -> None:
    project = "game"
    if not tour.look_up("SELECT 1 FROM channels WHERE slug = ?", project):
        repositories = [{"url": "github.com/o/game"}]
        tour("POST /api/projects", ADMIN, slug=project, name="Game", purpose="A game.", repositories=repositories)
    task = tour.task(channel=project, pr_url="https://github.com/o/game/pull/1")
    tour("POST /api/tasks/{id}/submit", id=task)
    given = {"kind": "github", "url": tour.neighbours.forge, "secret": SECRET, "webhook_secret": SECRET}
    tour("PATCH /api/projects/{project}", ADMIN, project=project, delivery={"forge": given})
    tour("GET /api/projects/{project}/forge", project=project)
    _webhook(tour, "/api/projects/{project}/webhook", project=project)
    tour("GET /api/tasks/{id}/pull-request", id=task)
    tour("POST /api/tasks/{id}/cancel", id=task, body="Not needed.")


def pushes(tour: Tour) -> None:
    tour("PUT /api/push", ADMIN, url=tour.neighbours.phone)
    tour("POST /api/push/test", ADMIN)
    tour("GET /api/push", ADMIN)
    tour("POST /admin/push", ADMIN, verb="save", url=tour.neighbours.phone)
    tour("DELETE /api/push", ADMIN)


def views(tour: Tour) -> None:
    tour.read(
        """/api/fleet /fleet /api/status /status /api/attention /admin /api/digest /api/digest?hours=168 /digest
        /api/usage /api/usage?days=366 /api/usage?days=366&by=task /api/usage?days=366&by=bot /usage /usage?days=366
        /usage?days=366&bot=bot-0 /usage?days=366&project=project-1 /usage.csv /usage.csv?days=366&by=day""",
        ADMIN,
    )
    tour("GET /digest (away all year)", "person-1")
    tour("POST /api/digest/seen", ADMIN)
    tour("POST /digest", ADMIN)


ALL = (reports, views, boxes, scaling, secrets, routines, forge, pushes)
