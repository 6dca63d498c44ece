"""Projects, their groups and their context."""

from scripts.bench.aged.tours.tour import ADMIN, AGENT, BOT, PROJECT, Tour

# A project and a group have the same routes for their context.
AREAS = ("/projects/{project}", "/projects/{project}/groups/{group}")


def fields_of(area: str) -> dict[str, str]:
    return {"project": PROJECT} | ({"group": "core"} if "{group}" in area else {})


def current(tour: Tour, area: str) -> int:
    (found,) = tour(f"GET /api{area}", **fields_of(area)).values()
    return int(found["context"]["revision"])


def draft(tour: Tour, area: str) -> int:
    given = {"base_revision": current(tour, area), "reason": "Newer.", "body": tour.name("context"), "mode": "draft"}
    return int(tour(f"POST /api{area}/context", sources=["README.md"], **given, **fields_of(area))["id"])


def context(tour: Tour) -> None:
    for area in AREAS:
        where, base = fields_of(area), current(tour, area)
        first, second, third = (draft(tour, area) for _ in range(3))
        tour.read(f"/api{area}/context/revisions /api{area}/context/revisions/{{id}}", id=first, **where)
        tour.read(f"{area} {area}/context {area}/edit {area}/context/{{id}} {area}/archive", ADMIN, id=first, **where)
        tour(f"POST /api{area}/context/revisions/{{id}}/discard", ADMIN, id=first, **where)
        tour(f"POST {area}/context/{{id}}", ADMIN, id=second, verb="discard", **where)
        tour(f"POST /api{area}/context/approve", ADMIN, id=third, base_revision=base, **where)
        edited = {"body": tour.name("context"), "sources": "README.md", "reason": "Newer.", "mode": "publish"}
        tour(f"POST {area}/edit", ADMIN, base_revision=current(tour, area), **edited, **where)


def settings(tour: Tour) -> None:
    tour.read(
        "/api/projects /projects /api/channels/{slug}/project /api/projects/{project}/bots /api/forges",
        slug=PROJECT,
        project=PROJECT,
    )
    tour("GET /api/me/project-pool", BOT)
    described = {"name": "New", "purpose": "To be new."}
    repository = f"https://git.example.com/acme/{tour.name('repo')}"
    tour("POST /api/projects", ADMIN, slug=tour.name("project"), **described)
    tour("POST /projects", ADMIN, slug=tour.name("project"), **described)
    tour("POST /first-project", ADMIN, name=tour.name("project"), repositories=repository)
    for area in AREAS:
        where, own = fields_of(area), f"https://git.example.com/acme/{PROJECT}.git"
        tour(f"PATCH /api{area}", ADMIN, purpose=tour.name("purpose"), **where)
        tour(f"POST {area}", ADMIN, name="Renamed", purpose=tour.name("purpose"), repositories=own, **where)
        tour(f"POST {area}/archive", ADMIN, **where)
        tour(f"POST {area}/unarchive", ADMIN, **where)
    pool = tour("GET /api/projects/{project}/bots", project=PROJECT)["revision"]
    tour("PUT /api/projects/{project}/bots", ADMIN, project=PROJECT, configured=True, bots=[BOT], base_revision=pool)
    tour("POST /projects/{project}/bots", ADMIN, project=PROJECT)
    tour("POST /projects/{project}/sandbox", ADMIN, project=PROJECT, secrets="NPM_TOKEN")


def seeding(tour: Tour) -> None:
    group, described = AREAS[1], {"project": PROJECT, "name": "New", "purpose": "To be new."}
    by_api, by_form = tour.name("group"), tour.name("group")
    tour("POST /api/projects/{project}/groups", ADMIN, slug=by_api, **described)
    tour("POST /projects/{project}/groups", ADMIN, slug=by_form, **described)
    where = {"project": PROJECT, "group": by_api}
    thread = tour(f"POST /api{group}/seed", ADMIN, scope="All of it.", sources=["README.md"], **where)["message"]["id"]
    tour("GET /api/threads/{id}/seed", id=thread)
    for release in (f"DELETE /api{group}/seed/claim", f"POST {group}/seed/release"):
        tour(f"POST /api{group}/seed/claim", AGENT, thread_id=thread, **where)
        tour(release, ADMIN, **where)
    tour(f"POST {group}/seed", ADMIN, project=PROJECT, group=by_form, scope="All of it.", sources="README.md")
    tour(f"POST {group}/seed/empty", ADMIN, project=PROJECT, group=by_form)


ALL = (context, settings, seeding)
