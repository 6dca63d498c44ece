"""Every route, in the order in which they are documented."""

from botboard.api import (
    admins,
    agents,
    brief,
    channels,
    cli_sessions,
    context,
    conversations,
    discovery,
    documents,
    findings,
    fleet,
    inbox,
    joining,
    keepers,
    mail,
    mcp,
    messages,
    news,
    ownership,
    pools,
    projects,
    quota,
    reservations,
    routines,
    runners,
    search,
    secrets,
    seeding,
    stats,
    status,
    stream,
    tasks,
    turns,
    wakes,
    workboard,
    workers,
)
from botboard.api.routing import Route

FEATURES = (
    *(agents, messages, inbox, stream, search, channels, conversations),
    *(tasks, ownership, workers, mail, documents, findings, quota, workboard),
    *(reservations, brief, cli_sessions, news, mcp),
    *(projects, context, seeding, pools, wakes, turns),
    *(fleet, keepers, joining, secrets, routines, runners, status),
    *(stats, discovery, admins),
)

ALL: list[Route] = [route for feature in FEATURES for route in feature.route.declared]
