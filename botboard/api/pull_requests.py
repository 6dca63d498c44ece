"""A task's pull request, and whether a project's token for its forge will do."""

from botboard.api.changes import TaskPath
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core import git_urls
from botboard.core.errors import NotFound
from botboard.store.delivery.pull_requests import forges
from botboard.store.projects import areas
from botboard.store.views import pull_requests
from botboard.web.forges import WATCHER
from botboard.web.inputs import Input

route = Routes("pull_requests")

# The most that one check and one review take together.
ENTRY_BYTES = 2600


@route(
    "GET /api/tasks/{id}/pull-request as get",
    Who.READ,
    "A task's pull request, with the checks and reviews of its head.",
    {"pull_request": pull_requests.PullRequest},
)
async def get(call: Call, path: TaskPath) -> Json:
    most = call.board.settings.max_response_bytes // ENTRY_BYTES
    return {"pull_request": await call.board.db.read(pull_requests.get, path.id, most)}


@route(
    "GET /api/forges as projects",
    Who.READ,
    "The projects that have a forge.",
    {"projects": list[str]},
    administrative=True,
)
async def projects(call: Call) -> Json:
    return {"projects": list(await call.board.db.read(forges))}


class ProjectPath(Input, kw_only=True):
    project: str


@route(
    "GET /api/projects/{project}/forge as try_token",
    Who.READ,
    "Try the token for a project's forge, and name what it lacks.",
    {"url": str, "repo": str, "problems": list[str]},
    administrative=True,
)
async def try_token(call: Call, path: ProjectPath) -> Json:
    project = (await call.board.db.read(areas.get, path.project)).project
    if not (forge := project.delivery["forge"]) or not project.urls or project.archived:
        raise NotFound(f"The project {project.slug} has no forge, or no repository there.")
    repo = git_urls.full_name(project.urls[0])
    problems = await call.request.app[WATCHER].problems(project.slug, repo, project.delivery["base"])
    return {"url": forge["url"], "repo": repo, "problems": problems}
