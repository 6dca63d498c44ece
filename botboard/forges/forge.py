"""What the board needs of a forge, for one repository. What the forges have in common is here."""

import itertools
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Awaitable, Iterable
from typing import Any, ClassVar, Literal, NamedTuple
from urllib.parse import quote

from botboard.core import runs
from botboard.core.clock import MINUTE
from botboard.core.pull_requests import ForgeCheck, ForgeReview, Result, Snapshot
from botboard.forges.client import Client, Declined, Pace, Reply, Trouble

Json = dict[str, Any]

# What comes of reading a reply that is not in the forge's shape.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)
MOST_LOGS = 3
LOG_CHARS_SEARCHED = 500_000
ACCESS_KNOWN_SECONDS = 5 * MINUTE

_STATUSES: dict[str, Result] = {"error": "failed", "failure": "failed"}
_STATUSES |= dict.fromkeys(("success", "warning", "skipped"), "passed")
_VERDICTS: dict[str, Literal["approve", "return"]] = {
    "APPROVED": "approve",
    "CHANGES_REQUESTED": "return",
    "REQUEST_CHANGES": "return",
}


class LineComment(NamedTuple):
    path: str
    line: int | None
    body: str


class Probe(NamedTuple):
    """A request that changes nothing, and is a 403 if the token lacks the permission."""

    permission: str
    method: str
    path: str


class Forge(ABC):
    PACE: ClassVar[Pace]
    PAGE_SIZE: ClassVar[tuple[str, int]]

    def __init__(self, client: Client, repo: str) -> None:
        self.client, self.repo, self._path = client, repo, f"/repos/{repo}"
        self._access: dict[tuple[str, str], tuple[float, bool]] = {}

    @staticmethod
    @abstractmethod
    def api_root(url: str) -> str: ...

    @abstractmethod
    async def find(self, branch: str, base: str) -> list[Json]:
        """Pull requests that may be of that branch: any open one, and the forge's choice of the closed ones."""

    @abstractmethod
    async def merge(self, number: int, head: str, method: str) -> None:
        """Only if that is still its head."""

    @abstractmethod
    async def line_comments(self, number: int, review: ForgeReview) -> list[LineComment]: ...

    @abstractmethod
    def probes(self, base: str) -> list[Probe]: ...

    @abstractmethod
    async def _checks(self, head: str) -> list[ForgeCheck]: ...

    @abstractmethod
    def _mergeable(self, pull: Json) -> bool | None: ...

    @abstractmethod
    async def _can_write(self, login: str, reviews: list[Json]) -> bool: ...

    async def repository(self) -> Json:
        try:
            found = await self.client.get(self._path)
            return {
                "default_branch": found["default_branch"],
                "can_push": found.get("permissions", {}).get("push", True),
            }
        except Declined as declined:
            raise Trouble(f"The token cannot see {self.repo}, or it is not there: {declined}") from None
        except MALFORMED:
            raise Trouble("Its reply is not as expected; are its `kind` and `url` right?") from None

    async def open(self, branch: str, base: str, head: str, former: int | None, title: str, body: str) -> int:
        """Unless an earlier try did, whose reply was lost. That one may even have been closed or merged since."""
        for pull in sorted(await self.find(branch, base), key=lambda own: own["state"] != "open"):
            source = (pull["head"].get("repo") or {}).get("full_name", self.repo)
            is_ours = source.lower() == self.repo.lower() and branch in (pull["head"]["ref"], pull["head"].get("label"))
            is_new = pull["head"]["sha"] == head and pull["number"] > (former or 0)
            if is_ours and (pull["state"] == "open" or is_new):
                return int(pull["number"])
        new = {"title": title, "head": branch, "base": base, "body": body}
        return int((await self.client.send("POST", f"{self._path}/pulls", new)).json()["number"])

    async def describe(self, number: int, body: str) -> None:
        await self.client.send("PATCH", f"{self._path}/pulls/{number}", {"body": body})

    async def read(self, number: int) -> Snapshot:
        pull = await self.client.get(f"{self._path}/pulls/{number}")
        head, is_open = _commit(pull["head"]["sha"]), pull["state"] == "open"
        return {
            "number": number,
            "url": pull["html_url"],
            "state": "merged" if pull["merged"] else "open" if is_open else "closed",
            "is_draft": bool(pull.get("draft")),
            "branch": pull["head"]["ref"],
            "base": pull["base"]["ref"],
            "head": head,
            "mergeable": self._mergeable(pull) if is_open else None,
            "merged_commit": _commit(pull.get("merge_commit_sha") or head) if pull["merged"] else None,
            "checks": sorted(await self._checks(head), key=lambda own: own["name"]),
            "reviews": await self._reviews(number),
        }

    async def review_text(self, number: int, review: ForgeReview) -> str:
        reviews = await self._list(f"/pulls/{number}/reviews")
        return next((own.get("body") or "" for own in reviews if own["id"] == review["id"]), "")

    async def failed_logs(self, head: str, failed: list[ForgeCheck]) -> dict[str, str]:
        """By job. A check that is no job of the forge's own has none."""
        logs: dict[str, str] = {}
        for run in await self._list("/actions/runs", "workflow_runs", head_sha=head):
            for job in await self._list(f"/actions/runs/{int(run['id'])}/jobs", "jobs"):
                if job.get("conclusion") in ("failure", "timed_out") and len(logs) < MOST_LOGS:
                    path = f"{self._path}/actions/jobs/{int(job['id'])}/logs"
                    logs[job["name"]] = await log_from(self.client.send("GET", path))
        return logs

    async def _list(self, path: str, key: str | None = None, **query: str) -> list[Json]:
        return await self.client.pages(f"{self._path}{path}", self.PAGE_SIZE, key, **query)

    async def _statuses(self, head: str, field: str) -> list[ForgeCheck]:
        """Each is judged, since the combined state may be of one page, and is `pending` if there are none."""
        listed = await self._list(f"/commits/{head}/status", "statuses")
        return [
            check(own["context"], _STATUSES.get(own[field], "pending"), own.get("target_url"), own.get("description"))
            for own in listed
        ]

    async def _permission(self, login: str) -> bool:
        found = await self.client.get(f"{self._path}/collaborators/{quote(login, safe='')}/permission")
        return found["permission"] in ("write", "maintain", "admin", "owner")

    async def _reviews(self, number: int) -> list[ForgeReview]:
        by_login = defaultdict(list)
        for review in await self._list(f"/pulls/{number}/reviews"):
            if review.get("user") and review["state"] in (*_VERDICTS, "DISMISSED"):
                by_login[review["user"]["login"]].append(review)
        standing: list[ForgeReview] = []
        now = self.client.clock.monotonic()
        self._access = {key: own for key, own in self._access.items() if own[0] > now - ACCESS_KNOWN_SECONDS}
        for login, reviews in by_login.items():
            for review in _standing(reviews):
                if (key := (login, review["state"])) not in self._access:
                    self._access[key] = now, await self._can_write(login, reviews)
                standing.append(
                    {
                        "id": int(review["id"]),
                        "reviewer": login[:100],
                        "verdict": _VERDICTS[review["state"]],
                        "head": review.get("commit_id"),
                        "can_write": self._access[key][1],
                    }
                )
        return standing


async def log_from(request: Awaitable[Reply]) -> str:
    """One that cannot be had is done without."""
    try:
        reply = await request
    except (Declined, Trouble) as error:
        if isinstance(error, Trouble) and error.until:
            raise
        return f"It could not be read: {error}"
    if "html" in reply.headers.get("Content-Type", ""):
        return "It could not be read: the forge answered with a page."
    text = runs.without_colours(reply.body[-LOG_CHARS_SEARCHED:])
    lines = [re.sub(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?", "", line) for line in text.splitlines()]
    # What follows the error is the runner tidying up.
    errors = [number for number, line in enumerate(lines) if line.startswith("##[error]")]
    return "\n".join(lines[: errors[-1] + 1] if errors else lines)


def check(name: str, result: Result, url: str | None, summary: str | None) -> ForgeCheck:
    is_a_link = url and len(url) <= 500 and re.fullmatch(r"(https?://|/\w)\S*", url)
    name, summary = (" ".join(text.split())[:200] for text in (name, summary or ""))
    return {"name": name, "result": result, "url": url if is_a_link else None, "summary": summary}


def _standing(reviews: list[Json]) -> Iterable[Json]:
    """Of one reviewer's, which are oldest first. Gitea dismisses each when the next comes."""
    last = reviews[-1]
    if last.get("dismissed") or last["state"] == "DISMISSED":
        return []
    asking = itertools.takewhile(lambda own: _VERDICTS.get(own["state"]) == "return", reversed(reviews))
    return list(asking)[::-1] or [last]


def _commit(name: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{40,64}", name):
        raise ValueError("not a commit")
    return name
