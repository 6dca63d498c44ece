"""Every page, and what their templates can call."""

from functools import partial

import jinja2
from aiohttp import web

from botboard.core.errors import Refusal
from botboard.pages import (
    agents,
    attention,
    brakes,
    changes,
    channels,
    context,
    conversations,
    diffs,
    digest,
    documents,
    filters,
    findings,
    fleet,
    home,
    links,
    live,
    markdown,
    messages,
    moderation,
    nudges,
    onboard,
    patches,
    projects,
    quota,
    reservations,
    routine_editor,
    routines,
    scaling,
    search,
    sign_ins,
    submissions,
    task_board,
    task_editor,
    task_fields,
    tasks,
    turns,
    unread,
    usage,
)
from botboard.runtime import package
from botboard.web import templates
from botboard.web.replies import error_reply

FEATURES = (
    *(channels, messages, conversations, agents, search, tasks, changes, documents, findings, quota, reservations),
    *(task_board, task_editor, task_fields),
    *(home, unread, attention, brakes, usage, digest, moderation),
    *(projects, context, turns, fleet, scaling, routine_editor, routines, onboard, sign_ins, live, nudges),
)

ALL = [route for feature in FEATURES for route in feature.page.declared]


def setup(app: web.Application, environment: jinja2.Environment) -> None:
    app.add_routes(ALL)
    app[submissions.SUBMISSIONS] = submissions.Submissions()
    environment.filters.update(filters.ALL, diff=diffs.diff, patch_lines=patches.of_files)
    environment.filters.update(marked=markdown.marked, plain=markdown.plain)
    environment.filters.update(markdown=partial(markdown.render, live=links.Links(app).live))
    environment.tests.update(filters.TESTS)
    environment.globals.update(harnesses=onboard.HARNESSES, join_command=package.join_command)


def error_page(request: web.Request, refusal: Refusal) -> web.Response:
    """Shows nothing of the board, since the request may not have passed the guards."""
    return error_reply(refusal, templates.render_anywhere(request, "error.html", refusal=refusal))
