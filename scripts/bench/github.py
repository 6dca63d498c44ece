"""A stand-in for GitHub's API, with its paging, conditional requests and limits. The tests use it too."""

import hashlib
from collections import Counter
from collections.abc import Callable
from typing import Any, cast

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler

Json = dict[str, Any]

HOURLY_LIMIT = 5000
TOKEN = "ghp_made_up_for_the_stand_in"


class GitHub:
    """One repository, o/game. A pull request is a dict, to be changed in place."""

    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self.pulls: dict[int, Json] = {}
        self.heads: dict[str, str] = {}
        # By the last word of their path, and their commit or number.
        self.lists: dict[tuple[str, object], list[Json]] = {}
        self.writers = {"wendy"}
        self.logs_at = ""
        self.remaining, self.reset_at = HOURLY_LIMIT, now() + 3600
        self.requests: list[tuple[float, str, str]] = []
        self.statuses = Counter[int]()
        # Asked about each request before it is served, and after. What either gives is the answer instead.
        self.before: Callable[[web.Request], web.Response | None] = lambda _: None
        self.after: Callable[[web.Request], web.Response | None] = lambda _: None

    def add(self, branch: str, head: str, **fields: object) -> Json:
        number = len(self.pulls) + 1
        self.pulls[number] = {
            "number": number,
            "html_url": f"https://github.com/o/game/pull/{number}",
            "state": "open",
            "merged": False,
            "draft": False,
            "mergeable": None,
            "merge_commit_sha": "f" * 40,
            "base": {"ref": "main"},
            "head": {"ref": branch, "label": f"o:{branch}", "sha": head, "repo": {"full_name": "o/game"}},
            **fields,
        }
        return self.pulls[number]

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._metered])
        for method, path, handler in (
            ("GET", "", self._repository),
            ("GET", "/pulls", self._find),
            ("POST", "/pulls", self._open),
            ("*", "/pulls/{number}", self._pull),
            ("PUT", "/pulls/{number}/merge", self._merge),
            ("GET", "/pulls/{of}/{kind:reviews|comments}", self._listed),
            ("GET", "/commits/{of}/{kind:status|check-runs}", self._listed),
            ("GET", "/actions/runs", self._runs),
            ("GET", "/actions/runs/{of}/{kind:jobs}", self._listed),
            ("GET", "/actions/jobs/{job}/logs", self._log),
            ("GET", "/collaborators/{login}/permission", self._permission),
        ):
            app.router.add_route(method, f"/api/v3/repos/o/game{path}", handler)
        return app

    @web.middleware
    async def _metered(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self.requests.append((self._now(), request.method, request.path))
        if self._now() >= self.reset_at:
            self.remaining, self.reset_at = HOURLY_LIMIT, self._now() + 3600
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            reply: Any = refusal(401, "Bad credentials")
        elif self.remaining <= 0:
            reply = refusal(403, "API rate limit exceeded")
        elif (reply := self.before(request)) is None:
            reply = await handler(request)
            reply = instead if (instead := self.after(request)) is not None else reply
        if request.method == "GET" and reply.status == 200:
            reply.etag = hashlib.sha256(reply.body).hexdigest()
            if request.headers.get("If-None-Match") == reply.headers["ETag"]:
                reply = web.Response(status=304)
        self.statuses[reply.status] += 1
        self.remaining = max(self.remaining - (reply.status != 304), 0)
        reply.headers.update(
            {"X-RateLimit-Remaining": str(self.remaining), "X-RateLimit-Reset": f"{self.reset_at:.0f}"}
        )
        return cast(web.Response, reply)

    async def _repository(self, request: web.Request) -> web.Response:
        return _json({"default_branch": "main", "permissions": {"push": True}})

    async def _find(self, request: web.Request) -> web.Response:
        found = [own for own in self.pulls.values() if own["head"]["label"] == request.query["head"]]
        return _page(request, [{key: own[key] for key in own.keys() - {"merged", "mergeable"}} for own in found[::-1]])

    async def _open(self, request: web.Request) -> web.Response:
        new = await request.json()
        if new.get("head") not in self.heads:
            return refusal(422, "Validation Failed")
        if any(own["state"] == "open" and own["head"]["ref"] == new["head"] for own in self.pulls.values()):
            return refusal(422, "A pull request already exists")
        return _json(self.add(new["head"], self.heads[new["head"]], title=new["title"], body=new["body"]), 201)

    async def _pull(self, request: web.Request) -> web.Response:
        if (pull := self.pulls.get(int(request.match_info["number"]))) is None:
            return refusal(404, "Not Found")
        pull |= await request.json() if request.method == "PATCH" else {}
        return _json(pull)

    async def _merge(self, request: web.Request) -> web.Response:
        pull, given = self.pulls[int(request.match_info["number"])], await request.json()
        if given.get("sha", pull["head"]["sha"]) != pull["head"]["sha"]:
            return refusal(409, "Head branch was modified")
        if pull["state"] != "open" or pull["draft"] or not pull["mergeable"]:
            return refusal(405, "Pull Request is not mergeable")
        pull |= {"state": "closed", "merged": True, "merge_commit_sha": "c" * 40, "method": given["merge_method"]}
        return _json({"sha": pull["merge_commit_sha"], "merged": True})

    async def _listed(self, request: web.Request) -> web.Response:
        kind, of = request.match_info["kind"], request.match_info["of"]
        key = {"status": "statuses", "check-runs": "check_runs", "jobs": "jobs"}.get(kind)
        return _page(request, self.lists.get((kind, int(of) if of.isdigit() else of), []), key)

    async def _runs(self, request: web.Request) -> web.Response:
        return _page(request, [{"id": of} for kind, of in self.lists if kind == "jobs"], "workflow_runs")

    async def _log(self, request: web.Request) -> web.Response:
        return web.Response(status=302, headers={"Location": self.logs_at})

    async def _permission(self, request: web.Request) -> web.Response:
        return _json({"permission": "write" if request.match_info["login"] in self.writers else "read"})


def refusal(status: int, message: str, **headers: str) -> web.Response:
    reply = _json({"message": message}, status)
    reply.headers.update({name.replace("_", "-"): value for name, value in headers.items()})
    return reply


def _json(value: object, status: int = 200) -> web.Response:
    return web.Response(
        body=orjson.dumps(value, option=orjson.OPT_SORT_KEYS), status=status, content_type="application/json"
    )


def _page(request: web.Request, items: list[Json], key: str | None = None) -> web.Response:
    size, number = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
    page = items[(number - 1) * size : number * size]
    reply = _json({key: page, "total_count": len(items), "state": "pending"} if key else page)
    if number * size < len(items):
        reply.headers["Link"] = f'<{request.url.update_query(page=number + 1)}>; rel="next"'
    return reply
