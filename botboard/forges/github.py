"""GitHub, and GitHub Enterprise."""

from urllib.parse import quote, urlsplit

from botboard.core.pull_requests import ForgeCheck, ForgeReview, Result
from botboard.forges.client import Declined, Pace
from botboard.forges.forge import Forge, Json, LineComment, Probe, check


class GitHub(Forge):
    # It allows 900 points a minute, of which a write takes five.
    PACE = Pace(per_minute=600, seconds_between_writes=1)
    PAGE_SIZE = "per_page", 100

    @staticmethod
    def api_root(url: str) -> str:
        host = urlsplit(url).hostname or ""
        return f"https://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{url}/api/v3"

    async def find(self, branch: str, base: str) -> list[Json]:
        return await self._list("/pulls", head=f"{self.repo.partition('/')[0]}:{branch}", state="all")

    async def merge(self, number: int, head: str, method: str) -> None:
        await self.client.send("PUT", f"{self._path}/pulls/{number}/merge", {"sha": head, "merge_method": method})

    async def line_comments(self, number: int, review: ForgeReview) -> list[LineComment]:
        return [
            LineComment(own["path"], own.get("line") or own.get("original_line"), own["body"])
            for own in await self._list(f"/pulls/{number}/comments")
            if own.get("pull_request_review_id") == review["id"]
        ]

    def probes(self, base: str) -> list[Probe]:
        return [
            Probe("Pull requests: write", "POST", "/pulls"),
            Probe("Contents: write", "POST", "/merges"),
            Probe("Commit statuses: read", "GET", f"/commits/{quote(base)}/status"),
            Probe("Checks: read", "GET", f"/commits/{quote(base)}/check-runs"),
            Probe("Actions: read", "GET", "/actions/runs"),
        ]

    async def _checks(self, head: str) -> list[ForgeCheck]:
        runs = await self._list(f"/commits/{head}/check-runs", "check_runs")
        return [
            *await self._statuses(head, "state"),
            *(
                check(run["name"], _result(run), run.get("html_url"), (run.get("output") or {}).get("title"))
                for run in runs
            ),
        ]

    def _mergeable(self, pull: Json) -> bool | None:
        return None if pull["mergeable"] is None else bool(pull["mergeable"])

    async def _can_write(self, login: str, reviews: list[Json]) -> bool:
        try:
            return await self._permission(login)
        except Declined as declined:
            if declined.status != 404:
                raise
            return False


def _result(run: Json) -> Result:
    """One that needs a person's action, or was cancelled, is no fault that an author could mend."""
    if run["status"] != "completed" or run["conclusion"] in ("action_required", "cancelled", "stale"):
        return "pending"
    return "passed" if run["conclusion"] in ("success", "neutral", "skipped") else "failed"
