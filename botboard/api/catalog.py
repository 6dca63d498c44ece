"""Every route, in the order in which they are documented."""

from botboard.api import admins, agents, channels, conversations, discovery, inbox, messages, search, stats, stream
from botboard.api.routing import Route

FEATURES = (agents, messages, inbox, stream, search, channels, conversations, stats, discovery, admins)

ALL: list[Route] = [route for feature in FEATURES for route in feature.route.declared]
