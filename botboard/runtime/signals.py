"""What the buses carry, worked out from a commit's events. Each event is also a change for open pages."""

from typing import Any

from botboard.core.bus import Bus, Changes
from botboard.store.base.redactions import Redacted
from botboard.store.base.tokens import CredentialsChanged
from botboard.store.delivery.changes import ChangeUpdated
from botboard.store.delivery.pull_requests import PullRequestUpdated
from botboard.store.fleet.boxes import OrdersChanged, ResourcesChanged
from botboard.store.fleet.scaling.records import ScalingChanged
from botboard.store.fleet.secrets import SecretsChanged
from botboard.store.messages import feeds
from botboard.store.messages.channels import ChannelArchived, ChannelChanged, ChannelUnarchived
from botboard.store.messages.deliveries import DeliveriesChanged
from botboard.store.messages.editing import MentionsAdded, MessageEdited
from botboard.store.messages.posting import MessagePosted
from botboard.store.messages.unread import UnreadChanged
from botboard.store.projects.areas import ProjectChanged
from botboard.store.projects.targets import TargetSet
from botboard.store.routines.records import RoutineChanged
from botboard.store.routines.runners import RunnersChanged
from botboard.store.tasks import records
from botboard.store.tasks.asks import AskClosed, AskRepliedTo
from botboard.store.tasks.fan_outs import FollowUpsLeft
from botboard.store.tasks.quota import QuotaReported
from botboard.store.tasks.records import LeasesExtended, TaskChanged
from botboard.store.tasks.reservations import ReservationsChanged
from botboard.store.wakes import turns
from botboard.store.wakes.brakes.holds import BrakesChanged
from botboard.store.wakes.gaps import ClockChecked
from botboard.store.wakes.launchers import StandbyStarted, StandbyStopped
from botboard.store.wakes.offers import OfferChanged
from botboard.store.wakes.run_events import RunEventsAdded, UsageReported

CREDENTIALS = "credentials"
EDITS = "edits"
FOLLOW_UPS = "follow-ups"
MAIL = "mail"
PROJECTS = "projects"
PULL_REQUESTS = "pull requests"
QUOTA = "quota"
ROUTINES = "routines"
# A run has said or done something.
RUNS = "runs"
SECRETS = "secrets"
TARGETS = "targets"
TASKS = "tasks"
# `next` has something to take.
READY = "tasks ready"
# A bot may have something to wake for, or a deadline has moved.
WAKES = "wakes"

_TALK = (MessagePosted, MessageEdited, MentionsAdded, DeliveriesChanged, UnreadChanged)


def of_ask(ask_id: int) -> str:
    return f"ask:{ask_id}"


def of_box(name: str) -> str:
    return f"box:{name}"


def of_turn(turn_id: int) -> str:
    return f"turn:{turn_id}"


def of_run(turn_id: int) -> str:
    return f"run:{turn_id}"


def announce(messages: Bus[Any], changes: Changes, events: list[object]) -> None:
    for event in events:
        if isinstance(event, MessagePosted):
            messages.publish(event.message.id, feeds.topics_of(event.message, event.recipients), event.message)
        elif isinstance(event, MentionsAdded):
            for agent_id in event.recipients:
                messages.add_late(feeds.Feed(inbox_of=agent_id).topic())
    if logs := [of_run(event.turn_id) for event in events if isinstance(event, RunEventsAdded)]:
        changes.signal_quietly(RUNS, *logs)
    if others := [event for event in events if not isinstance(event, RunEventsAdded | UsageReported | ClockChecked)]:
        topics = {topic for event in others for topic in _topics(event)}
        changes.signal(*topics, is_talk=WAKES not in topics and all(isinstance(event, _TALK) for event in others))


def _topics(event: object) -> list[str]:
    match event:
        case MessagePosted() | MentionsAdded():
            return [MAIL, WAKES] if event.woken else [MAIL]
        case MessageEdited():
            return [EDITS]
        case DeliveriesChanged():
            return [MAIL] if event.transition.value[0] == "state" else [WAKES]
        case TaskChanged():
            return [
                TASKS,
                *([READY] if records.queues(event.task) else []),
                *([PULL_REQUESTS] if event.task.pr_url else []),
            ]
        case ChangeUpdated():
            return [WAKES, PULL_REQUESTS]
        case PullRequestUpdated():
            return [PULL_REQUESTS]
        case FollowUpsLeft():
            return [FOLLOW_UPS]
        case LeasesExtended():
            return [TASKS]
        case Redacted():
            return [TASKS, MAIL]
        case turns.TurnChanged() | turns.TurnEnded():
            return [WAKES, of_turn(event.turn.id)]
        case ReservationsChanged() | OfferChanged() | StandbyStarted() | StandbyStopped() | BrakesChanged():
            return [WAKES]
        case ProjectChanged() | ChannelChanged() | ChannelArchived():
            return [PROJECTS]
        case ChannelUnarchived():
            return [PROJECTS, TASKS, READY, WAKES, PULL_REQUESTS]
        case RoutineChanged() | RunnersChanged():
            return [ROUTINES, WAKES]
        case AskClosed() | AskRepliedTo():
            return [of_ask(event.ask_id)]
        case ResourcesChanged() | ScalingChanged():
            return [WAKES]
        case TargetSet():
            return [TARGETS]
        case OrdersChanged():
            return [of_box(event.box)]
        case CredentialsChanged():
            return [CREDENTIALS]
        case SecretsChanged():
            return [SECRETS]
        case QuotaReported():
            return [QUOTA]
    return []
