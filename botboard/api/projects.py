"""Projects and their groups."""

from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import UNSET, UnsetType

from botboard.api.acting import act
from botboard.api.routing import Call, Json, Routes, Who
from botboard.store.base import Act, Connection, names
from botboard.store.projects import archiving, areas, sandbox, setup
from botboard.store.projects.delivery_settings import LONGEST_CHECK_SECONDS, MOST_ROUNDS, MergeMethod, Mode, Review
from botboard.store.projects.forge_settings import Kind
from botboard.store.views import projects
from botboard.store.views.projects import FullGroup, FullProject, ProjectAlone, ProjectRow
from botboard.web import address
from botboard.web.inputs import Id, Input, about

route = Routes("projects")

PROJECT = "/api/projects/{project}"
GROUP = PROJECT + "/groups/{group}"
PER_PAGE = 20
WITH_PROJECT: dict[str, object] = {"project": ProjectAlone | None, "group": FullGroup | None}

Slug = Annotated[str, about("Names it for good, and its channel.", examples=["starship"])]
Name = Annotated[str, about(f"Up to {setup.MAX_NAME} characters.", examples=["Starship"])]
Prose = Annotated[str, about(f"Up to {setup.MAX_PROSE} characters.")]
Adopt = Annotated[bool, about("Use the channel of this name that exists, with its messages.")]


class StrictInput(Input, kw_only=True):
    refuses_unknown: ClassVar[bool] = True


class InArea(StrictInput, kw_only=True):
    path_only: ClassVar[tuple[str, ...]] = ("project", "group")
    project: str
    group: str = ""


class NewRepository(msgspec.Struct, forbid_unknown_fields=True):
    url: Annotated[str, about("Its git address, or an absolute path on the bots' box.")]
    name: Annotated[str, about("By default the address's last part.")] = ""


class ProjectsQuery(Input, kw_only=True):
    after: Annotated[Id, about("Only projects with a higher id.")] = 0
    limit: Annotated[int, about("At most this many.", ge=1, le=PER_PAGE)] = PER_PAGE


@route(
    "GET /api/projects as listed",
    Who.READ,
    "The projects.",
    {"projects": list[ProjectRow], "can_create": bool, "has_more": bool, "next_after": int | None},
)
async def listed(call: Call, query: ProjectsQuery) -> Json:
    def read(db: Connection) -> Json:
        found = areas.projects(db, query.after, query.limit + 1)
        has_more = len(found) > query.limit
        return {
            "projects": [projects.project_row(db, call.caller, project) for project in found[: query.limit]],
            "can_create": bool(call.caller and call.caller.is_admin),
            "has_more": has_more,
            "next_after": found[query.limit - 1].id if has_more else None,
        }

    return await call.board.db.read(read)


class NewProject(StrictInput, kw_only=True):
    slug: Slug
    name: Name
    purpose: Prose
    repositories: Annotated[list[NewRepository], about("The first is the primary checkout.")] = []
    adopt_channel: Adopt = False


@route(
    "POST /api/projects as create",
    Who.ADMIN,
    "Create a project, with its channel.",
    {"project": FullProject},
    statuses=(201, 200),
    idempotent=True,
    administrative=True,
)
async def create(call: Call, new: NewProject) -> Json:
    return await act(
        call,
        new,
        lambda a: projects.full(a.db, a.actor, setup.create_project(a, new.slug, _given(new), new.adopt_channel)),
    )


class NewGroup(InArea, kw_only=True):
    slug: Annotated[str, about("Its channel is PROJECT.SLUG.", examples=["art"])]
    name: Name
    purpose: Prose
    scope: Prose = ""
    related_groups: Annotated[list[str], about("Their slugs.")] = []
    adopt_channel: Adopt = False


@route(
    f"POST {PROJECT}/groups as create_group",
    Who.MANAGER,
    "Create a focus group, with its channel.",
    {"group": FullGroup},
    statuses=(201, 200),
    idempotent=True,
    administrative=True,
)
async def create_group(call: Call, new: NewGroup) -> Json:
    def run(a: Act) -> Json:
        return projects.full(
            a.db, a.actor, setup.create_group(a, new.project, new.slug, _given(new), new.adopt_channel)
        )

    return await act(call, new, run)


@route(f"GET {GROUP} as get_in_group", Who.READ, "A group, with its context.", {"group": FullGroup})
@route(f"GET {PROJECT} as get", Who.READ, "A project, with its context and groups.", {"project": FullProject})
async def get(call: Call, path: InArea) -> Json:
    return await call.board.db.read(lambda db: projects.full(db, call.caller, areas.get(db, path.project, path.group)))


class Changes(InArea, kw_only=True):
    refuses_null: ClassVar[bool] = True
    name: Name | None = None
    purpose: Prose | None = None
    archived: Annotated[bool, about("True archives it, and false opens it again.")] | None = None
    archive_confirm: Annotated[bool, about("Without it, archiving only names the tasks that are held.")] = False


class NewForge(msgspec.Struct, forbid_unknown_fields=True):
    kind: Annotated[Kind, about("Forgejo counts as gitea.")]
    url: Annotated[str, about("The forge's web address.")]
    secret: Annotated[str, about("The name of the fleet secret that holds its token.")]
    webhook_secret: Annotated[str, about("The name of the one that signs its webhooks.")] | None = None
    board_url: Annotated[str, about("For links back; by default the address of this request.")] | None = None


class DeliveryChanges(msgspec.Struct, forbid_unknown_fields=True):
    mode: Annotated[Mode, about("Whether changes are merged, and how.")] | UnsetType = UNSET
    review: Annotated[Review, about("Who has to approve a change.")] | UnsetType = UNSET
    base: Annotated[str, about("The branch to merge into. By default the remote's own.")] | UnsetType | None = UNSET
    setup: Annotated[str, about("A shell command that readies a workspace.")] | UnsetType | None = UNSET
    check: Annotated[str, about("A shell command that has to exit with 0.")] | UnsetType | None = UNSET
    check_timeout: Annotated[float, about("In seconds.", ge=0.1, le=LONGEST_CHECK_SECONDS)] | UnsetType = UNSET
    max_rounds: Annotated[int, about("Returns before a person is asked.", ge=0, le=MOST_ROUNDS)] | UnsetType = UNSET
    forge: Annotated[NewForge | UnsetType | None, about("Where its pull requests are. Only an admin may set it.")] = (
        UNSET
    )
    wait_for_ci: Annotated[bool, about("False for a repository that has no CI.")] | UnsetType = UNSET
    auto_merge: Annotated[bool, about("False leaves merging to a person.")] | UnsetType = UNSET
    merge_method: Annotated[MergeMethod, about("How a pull request is merged.")] | UnsetType = UNSET


class SandboxChanges(msgspec.Struct, forbid_unknown_fields=True):
    required: Annotated[bool, about("Only confined bots may work in it.")] | None = None
    secrets: (
        Annotated[list[str], about("All the fleet secrets that confined bots get. Only an admin may add one.")] | None
    ) = None


class ProjectChanges(Changes, kw_only=True):
    sandbox: Annotated[SandboxChanges | None, about("What it leaves out stays as it is.")] = None
    delivery: Annotated[DeliveryChanges | None, about("What it leaves out stays as it is.")] = None
    repositories: Annotated[list[NewRepository], about("The whole list. The first is the primary one.")] | None = None
    operators: Annotated[list[str], about("The humans who manage it, beside the admins.")] | None = None


class GroupChanges(Changes, kw_only=True):
    scope: Prose | None = None
    related_groups: Annotated[list[str], about("The slugs of groups whose work bears on this one.")] | None = None


@route(
    f"PATCH {PROJECT} as edit",
    Who.MANAGER,
    "Change, archive or unarchive a project.",
    {"project": FullProject},
    administrative=True,
)
async def edit(call: Call, changes: ProjectChanges) -> Json:
    if changes.delivery and isinstance(forge := changes.delivery.forge, NewForge):
        forge.board_url = forge.board_url or address.board_url(call.request)
    return await act(call, changes, lambda a: _change(a, changes, call.board.settings.routines_project))


@route(
    f"PATCH {GROUP} as edit_group_in_group",
    Who.MANAGER,
    "Change, archive or unarchive a group.",
    {"group": FullGroup},
    administrative=True,
)
async def edit_group(call: Call, changes: GroupChanges) -> Json:
    return await act(call, changes, lambda a: _change(a, changes, call.board.settings.routines_project))


def _change(a: Act, changes: Changes, admin_project: str) -> Json:
    if changes.archived is False:
        archiving.unarchive(a, changes.project, changes.group)
    area = setup.edit(a, areas.managed(a.db, a.actor, changes.project, changes.group), _given(changes))
    if isinstance(changes, ProjectChanges) and changes.sandbox:
        area = sandbox.configure(a, area, changes.sandbox.required, changes.sandbox.secrets)
    return projects.full(
        a.db, a.actor, archiving.archive(a, area, changes.archive_confirm, admin_project) if changes.archived else area
    )


def _given(fields: Input) -> dict[str, Any]:
    given = msgspec.structs.asdict(fields)
    if given.get("repositories"):
        given["repositories"] = [(repository.name, repository.url) for repository in given["repositories"]]
    return given | ({"delivery": msgspec.to_builtins(given["delivery"])} if given.get("delivery") else {})


class ChannelPath(Input, kw_only=True):
    slug: str


@route(
    "GET /api/channels/{slug}/project as of_channel",
    Who.READ,
    "The project and group of a channel, with their context. Both are null for an unmanaged one.",
    WITH_PROJECT,
)
async def of_channel(call: Call, path: ChannelPath) -> Json:
    slug = names.plain_slug(path.slug)
    return await call.board.db.read(lambda db: projects.with_project(db, call.caller, areas.of_channel(db, slug)))
