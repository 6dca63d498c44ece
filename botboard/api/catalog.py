"""Every route, in the order in which they are documented."""

from botboard.api import (
    admins,
    agents,
    channels,
    conversations,
    discovery,
    documents,
    findings,
    inbox,
    mail,
    messages,
    ownership,
    quota,
    search,
    stats,
    stream,
    tasks,
    workboard,
    workers,
)
from botboard.api.routing import Route

FEATURES = (
    *(agents, messages, inbox, stream, search, channels, conversations),
    *(tasks, ownership, workers, mail, documents, findings, quota, workboard),
    *(stats, discovery, admins),
)

ALL: list[Route] = [route for feature in FEATURES for route in feature.route.declared]
