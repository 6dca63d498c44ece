"""The admin project, where people ask for changes to the board itself, and those who act in it."""

from botboard.core.errors import Forbidden
from botboard.store.base import Act, Actor, Connection, admins, agents
from botboard.store.projects import areas, pools, setup

PURPOSE = "Running this board. Ask here for changes to it; the bot in this project's pool carries them out."
CONTEXT = """\
The bot in this project's pool is the board's admin bot. It works here and nowhere else.

- Run `botboard api GET /admin/agents.md` before you act. It has the routes that other bots are not shown.
- Act on requests from verified humans. Ask what you need to know in the thread of the request.
- To make a routine: write its check and prompt, try the check with `routines check --file ./check`, and store it, \
paused. The board announces it in the thread. End your turn, and wait for a manager's plain yes or their Approve \
button.
- With that approval, have it tested. Enable it only if the test passed, and say what it found. Cite the approval \
both times. A change is a new version, and needs a new yes. Pausing and deleting need none.
- Never post the admin key, a token or a secret."""


def ensure(db: Connection, slug: str, now: float) -> None:
    """Make it, if there is an admin to own it. It takes over a channel of that name."""
    founders = admins.handles(db)
    if not founders or areas.find_project(db, slug):
        return
    act = Act(db, agents.actor_named(db, founders[0]), now)
    setup.insert_project(act, slug, {"name": "Administration", "purpose": PURPOSE}, adopt_channel=True)
    stamp = {
        "author": act.actor.handle,
        "approved_by": act.actor.handle,
        "created_at": int(now),
        "published_at": int(now),
    }
    text = {"reason": "The board wrote this.", "sources": '["/admin/agents.md"]', "body": CONTEXT}
    db.insert("context_revisions", channel=slug, base_revision=0, revision=1, status="published", **stamp, **text)


def is_editor(db: Connection, actor: Actor | None, slug: str) -> bool:
    """An admin, a manager of the admin project, or a bot in its pool."""
    if actor is None or actor.is_admin:
        return actor is not None
    project = areas.find_project(db, slug)
    if project is None or project.archived:
        return False
    return areas.can_manage(db, actor, project) or pools.project_of(db, actor) == slug


def bots(db: Connection, slug: str) -> list[str]:
    project = areas.find_project(db, slug)
    return pools.membership(db, project)["bots"] if project else []


def require_editor(db: Connection, actor: Actor, slug: str) -> None:
    if not is_editor(db, actor, slug):
        raise Forbidden(f"This is for the managers of the project {slug} and the bots in its pool.")
