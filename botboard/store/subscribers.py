"""What happens when: each event's subscribers, in the order in which they run, and who answers each hook."""

from botboard.store.base import admins
from botboard.store.base.events import on
from botboard.store.base.redactions import Redacted
from botboard.store.delivery import pull_requests, reviews, steps, submitting
from botboard.store.fleet import boxes, desired_states, removals, reported_bots, resources, sandbox
from botboard.store.fleet.scaling import limits
from botboard.store.fleet.scaling import records as scaled_bots
from botboard.store.messages import channels, editing, posting
from botboard.store.messages.search import index
from botboard.store.projects import archiving, areas, pools, seeding, setup, targets
from botboard.store.routines import jobs, runners
from botboard.store.tasks import (
    asks,
    documents,
    guards,
    lifecycle,
    notices,
    records,
    redaction,
    reservation_waits,
    reservations,
    subtasks,
    waiting,
)
from botboard.store.tasks.reviews import JUDGE_CHANGE
from botboard.store.wakes import (
    backlog,
    batches,
    briefing,
    effects,
    gaps,
    launchers,
    leases,
    offers,
    outcomes,
    places,
    routing,
    run_events,
    scheduler,
    stops,
    turns,
)
from botboard.store.wakes.brakes import budgets, loops

SUBSCRIBERS = dict(
    [
        on(
            posting.MessagePosted,
            asks.hear_reply,
            loops.hear_person,
            routing.update_offer,
            notices.pass_reply_down,
            submitting.hear_person,
            jobs.hear,
        ),
        on(editing.MessageEdited, index.follow_edit, routing.follow_edit, backlog.follow_edit, notices.edit_copies),
        on(
            records.TaskChanged,
            submitting.follow_task,
            pull_requests.follow_task,
            reservations.end_with_task,
            reservation_waits.end_with_task,
            offers.follow_task,
            effects.note_task_change,
            leases.remind_of_return,
            leases.remind_of_late_claim,
            stops.call_off,
            waiting.follow,
        ),
        on(documents.DocumentAdded, effects.note_document),
        on(turns.TurnChanged, budgets.judge),
        on(turns.TurnEnded, effects.conclude, budgets.judge),
        on(run_events.UsageReported, budgets.cut_if_spent),
        on(gaps.ClockChecked, steps.pull_in_retries, runners.pull_in_schedules),
        on(outcomes.TurnReported, steps.count_try),
        on(setup.DeliveryConfigured, steps.follow_settings, submitting.resume, pull_requests.follow_settings),
        on(
            launchers.StandbyStarted,
            removals.take_back,
            sandbox.confirm_unconfined,
            desired_states.confirm_by_start,
            desired_states.join_pool,
            resources.follow_start,
            scaled_bots.follow_start,
        ),
        on(targets.TargetSet, backlog.follow_target),
        on(boxes.BoxDrained, limits.close_drained),
        on(boxes.ResourcesChanged, resources.follow_report),
        on(channels.ChannelArchived, records.unqueue_archived, offers.end_archived),
        on(channels.ChannelUnarchived, records.queue_unarchived, offers.restore_unarchived),
        on(archiving.Unarchived, submitting.resume),
        on(admins.AdminRevoked, setup.pass_to_heir),
        on(admins.TokenRevoked, launchers.shut_out),
        on(
            Redacted,
            index.remove,
            asks.clear_copies,
            redaction.clear_copies,
            offers.withdraw_redacted,
            notices.redact_copies,
            reviews.clear_copies,
            jobs.clear_copies,
        ),
        posting.AMEND_REPLY.answered_by(seeding.amend_reply),
        posting.ALSO_MENTIONED.answered_by(asks.askers_replied_to),
        posting.THREAD_OWNER.answered_by(records.owner_of_thread),
        posting.WOKEN_BOTS.answered_by(routing.woken_bots),
        guards.RULE_AGAINST_CLAIM.answered_by(places.rule_against_claim),
        guards.RULE_AGAINST_END.answered_by(seeding.rule_against_end),
        guards.MANAGES_CHANNEL.answered_by(areas.manages_channel),
        admins.IS_OPERATOR.answered_by(areas.is_operator),
        pools.IS_POOL_BOT.answered_by(reported_bots.is_pool_bot),
        subtasks.THREAD_OF_TURN.answered_by(turns.thread_of_open_turn),
        subtasks.BOT_LOOKING_AT.answered_by(offers.bot_looking_at),
        lifecycle.DELIVER.answered_by(submitting.deliver),
        JUDGE_CHANGE.answered_by(reviews.judge),
        batches.ASSIGN_STEPS.answered_by(steps.assign),
        batches.ASSIGN_REVIEWS.answered_by(reviews.assign),
        briefing.OPEN_WORKSPACE.answered_by(steps.open_workspace),
        scheduler.NEXT_RETRY.answered_by(steps.next_retry),
        scheduler.MEET_DEADLINES.answered_by(jobs.follow),
    ]
)
