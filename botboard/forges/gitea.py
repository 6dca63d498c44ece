"""Gitea, and Forgejo."""

import re
from contextlib import suppress
from urllib.parse import quote

from botboard.core.pull_requests import ForgeCheck, ForgeReview
from botboard.forges.client import Client, Declined, Pace
from botboard.forges.forge import MOST_LOGS, Forge, Json, LineComment, Probe, log_from

# It also says that a pull request is not mergeable while it is working that out.
CONFLICT_SECONDS = 15


class Gitea(Forge):
    PACE = Pace(per_minute=6000, seconds_between_writes=0)
    PAGE_SIZE = "limit", 50

    def __init__(self, client: Client, repo: str) -> None:
        super().__init__(client, repo)
        self._unmergeable_since: dict[int, tuple[tuple[str, str], float]] = {}

    @staticmethod
    def api_root(url: str) -> str:
        return f"{url}/api/v1"

    async def find(self, branch: str, base: str) -> list[Json]:
        """The list cannot be asked for one branch, and the other route gives one pull request, open or not."""
        found = await self._list("/pulls", state="open")
        with suppress(Declined):
            found.append(await self.client.get(f"{self._path}/pulls/{quote(base, safe='')}/{quote(branch)}"))
        return found

    async def merge(self, number: int, head: str, method: str) -> None:
        merging = {"Do": method, "head_commit_id": head, "delete_branch_after_merge": True}
        await self.client.send("POST", f"{self._path}/pulls/{number}/merge", merging)

    async def line_comments(self, number: int, review: ForgeReview) -> list[LineComment]:
        """Others' replies are in the list too."""
        listed = await self.client.get(f"{self._path}/pulls/{number}/reviews/{review['id']}/comments")
        return [
            LineComment(own["path"], own.get("position") or own.get("original_position"), own["body"])
            for own in listed or ()
            if (own.get("user") or {}).get("login") == review["reviewer"]
        ]

    async def failed_logs(self, head: str, failed: list[ForgeCheck]) -> dict[str, str]:
        """Only the repository's owner may list its runs. A job's page has the log too, if the repository is public."""
        with suppress(Declined):
            return await super().failed_logs(head, failed)
        jobs = [own for own in failed if re.fullmatch(r"/[\w./-]+/actions/runs/\d+/jobs/\d+", own["url"] or "")]
        return {
            own["name"]: await log_from(self.client.get_from_site(f"{own['url']}/logs")) for own in jobs[:MOST_LOGS]
        }

    def probes(self, base: str) -> list[Probe]:
        return [Probe("write:repository", "POST", "/pulls")]

    async def _checks(self, head: str) -> list[ForgeCheck]:
        return await self._statuses(head, "status")

    def _mergeable(self, pull: Json) -> bool | None:
        commits, now = (pull["head"]["sha"], pull["base"]["sha"]), self.client.clock.monotonic()
        earlier, since = self._unmergeable_since.pop(pull["number"], (None, now))
        if pull["mergeable"] or pull.get("draft"):
            return pull["mergeable"] or None
        since = since if earlier == commits else now
        self._unmergeable_since[pull["number"]] = commits, since
        return False if now >= since + CONFLICT_SECONDS else None

    async def _can_write(self, login: str, reviews: list[Json]) -> bool:
        """Only an admin of the repository may ask. A review is `official` if its author's approval would count."""
        with suppress(Declined):
            return await self._permission(login)
        if any(review.get("official") for review in reviews):
            return True
        # A writer who is not among a branch's approvers. Members of an organization who may only read are here too.
        is_asking = reviews[-1]["state"] == "REQUEST_CHANGES"
        return is_asking and login in {own["login"] for own in await self.client.get(f"{self._path}/assignees")}
