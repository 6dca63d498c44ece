from prometheus_client.parser import text_string_to_metric_families

from tests.projects.support import finish, poll, stand_by


async def test_metrics(board, ada, pat):
    await pat.say("@ada go")
    await finish(ada, await poll(await stand_by(ada)), output_tokens=7)
    await board.get("/api/me", 401)
    families = text_string_to_metric_families(await board.text("/metrics"))
    found = {(own.name, *own.labels.values()): own.value for family in families for own in family.samples}
    wanted = {("turns_total", "ok"): 1, ("tokens_total", "output"): 7, ("refusals_total", "token_required"): 1}
    assert {key: found[f"botboard_{key[0]}", key[1]] for key in wanted} == wanted
    assert found["botboard_messages_total",] == (await board.get("/api/stats"))["messages"]
    assert found["botboard_writes_total",] >= found["botboard_commits_total",] > 0
