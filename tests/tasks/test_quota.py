import json

import pytest

WINDOW = {"id": "5h", "label": "Five hours", "kind": "session", "percentUsed": 40.0, "resetsAt": "2027-01-15T12:00:00Z"}
SCOPE = {"scope": "all", "status": "known", "boundedBy": ["5h"], "runway": {"status": "through_reset"}}
PROVIDER = {
    "provider": "acme",
    "windows": [WINDOW],
    "state": {"status": "fresh", "stale": False},
    "quotaSemantics": {"status": "known", "effectiveAvailability": [SCOPE]},
}


def report(at="2027-01-15T08:00:00Z", version=5, **provider):
    return {"schemaVersion": version, "generatedAt": at, "providers": [PROVIDER | provider]}


async def test_a_row_is_in_snake_case_with_nothing_derived(ada, clock):
    await ada.post("/api/quota", 201, report=report(toolVersion="kept, not refused"))
    (row,) = (await ada.get("/api/quota"))["quota"]
    assert (row["account_key"], row["account_keys"], row["plan"], row["observation_stale"]) == (
        "default",
        ["default"],
        None,
        False,
    )
    assert row["windows"] == [
        {"id": "5h", "label": "Five hours", "kind": "session", "percent_used": 40, "resets_at": WINDOW["resetsAt"]}
    ]
    assert row["scopes"][0]["bounded_by"] == ["5h"]
    clock.advance(601)
    assert (await ada.get("/api/quota"))["quota"][0]["observation_stale"] is True


async def test_the_same_report_written_differently_is_a_retry(ada, bob):
    first = await ada.post("/api/quota", 201, report=report())
    again = json.loads(json.dumps(report(), sort_keys=True).replace("40.0", "40")) | {"schemaVersion": 5.0}
    assert await ada.post("/api/quota", report=again) == first | {"idempotent": True}
    await bob.post("/api/quota", 201, report=again)


async def test_the_newest_observation_of_an_account_wins_whole(ada):
    for at, plan in (
        ("2027-01-15T09:00:00+01:00", "first"),
        ("2027-01-15T08:00:00Z", "tie"),
        ("2027-01-15T07:00:00Z", "older"),
    ):
        await ada.post("/api/quota", 201, report=report(at, plan=plan, **({"windows": []} if plan == "tie" else {})))
    await ada.post("/api/quota", 201, report=report(version=6, accountKey="work"))
    rows = (await ada.get("/api/quota", provider="acme"))["quota"]
    assert [(row["account_key"], row["plan"], len(row["windows"])) for row in rows] == [
        ("default", "tie", 0),
        ("work", None, 1),
    ]
    assert len((await ada.get("/api/quota", account="work"))["quota"]) == 1


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        (report(version=4), "schemaVersion"),
        (report(version=6), "accountKey"),
        (report("2027-01-15 08:00"), "generatedAt"),
        (report(windows=[WINDOW | {"percentUsed": 101}]), "providers[0].windows[0].percentUsed"),
        (report(windows=[WINDOW, WINDOW]), "window '5h' twice"),
        (report() | {"providers": [PROVIDER, PROVIDER]}, "twice"),
        (report(state={"status": "fresh"}), "stale"),
        (report(plan="x" * 20_000), "20000"),
    ],
)
async def test_a_wrong_report_is_refused_whole(ada, wrong, named):
    assert named in (await ada.post("/api/quota", 422, report=wrong))["error"]
    assert (await ada.get("/api/quota"))["quota"] == []


async def test_an_old_report_goes_unless_it_is_an_accounts_newest(board, ada, clock):
    sent = [report(f"2027-01-{day}T08:00:00Z") for day in (13, 14, 15)]
    for own in sent[1:]:
        await ada.post("/api/quota", 201, report=own)
    clock.advance(29 * 86_400)
    await ada.post("/api/quota", 201, report=sent[0])
    clock.advance(2 * 86_400)
    await board.runtime.upkeep.forget_expired()
    for own, status in zip(sent, (200, 201, 200), strict=True):
        await ada.post("/api/quota", status, report=own)
