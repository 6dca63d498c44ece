"""What comparing globs costs, and that waiters are tried only when their paths may be free."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botboard.store.tasks import glob_matching, reservation_waits, reservations
from tests.support.costs import calls
from tests.tasks.test_fan_outs import acting
from tests.tasks.test_globs import PATTERNS, ample, overlap

R = "/api/reservations"
JAVA = "services/billing-{0}/src/main/java/com/example/billing/invoices/Invoice{0}ExportController.java"


def hold(db, patterns, handle="bob"):
    for start in range(0, len(patterns), 50):
        reservations.reserve(acting(db, handle), "acme/app", patterns[start : start + 50], "", 3600, "")


@pytest.mark.parametrize(
    ("held", "asked"),
    [
        (JAVA, JAVA),
        (JAVA, "**/Invoice{}*.kt"),
        ("**/*Invoice{}Export*.java", JAVA),
        ("services/*/src/**/part{}/*.py", "services/api/src/part{}/*.ts"),
        ("**/a*b*c*d*e*f*{}.py", "**/a*b*c*d*e*f*{}.ts"),
    ],
)
async def test_the_most_paths_against_a_full_repository_are_not_refused(board, ada, bob, held, asked):
    await board.runtime.db.write(hold, [held.format(number) for number in range(950)])
    paths = [asked.format(number) for number in range(2000, 2050)]
    assert (await ada.post(R, 201, repo="acme/app", paths=paths))["reservation"]["paths"] == paths
    files = [JAVA.format(number) for number in range(3000, 3500)]
    assert (await ada.post(f"{R}/check", repo="acme/app", paths=files))["conflicts"] == []


async def test_what_takes_too_many_steps_is_refused_and_can_be_had_with_a_folder(board, ada, bob):
    await board.runtime.db.write(hold, [f"src/{'a' * 280}{number}.py" for number in range(950)])
    refusal = await ada.post(R, 409, repo="acme/app", paths=["**/*b*.ts"])
    assert f"over {reservations.MAX_STEPS} steps" in refusal["error"]
    await ada.post(R, 201, repo="acme/app", paths=["web/**/*b*.ts"])


@settings(max_examples=40)
@given(*[st.lists(st.sampled_from(["a", "*", "?", "/", "/**/", "b*"]), min_size=1, max_size=8).map("".join)] * 2)
def test_comparing_grows_with_the_patterns_and_not_with_their_pairs(held, asked):
    def cost(count):
        sides = [[f"x{unit}x{number}.{end}" for number in range(count)] for unit, end in ((asked, "ts"), (held, "py"))]
        return calls(list, glob_matching.overlaps(*sides, ample()))

    assert cost(40) < 5 * cost(10)


@settings(max_examples=60)
@given(st.lists(PATTERNS, max_size=6), st.lists(PATTERNS, max_size=6), st.sampled_from([8, glob_matching.PASS_BITS]))
def test_many_patterns_at_once_meet_as_each_pair_does(asked, held, bits):
    meetings = {at: [own for own, other in enumerate(held) if overlap(path, other)] for at, path in enumerate(asked)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(glob_matching, "PASS_BITS", bits)
        found = sorted(glob_matching.overlaps(asked, held, ample()))
    assert found == [(at, met[0]) for at, met in meetings.items() if met]


def test_waiters_cost_nothing_until_paths_come_free_and_are_then_served_in_order(db):
    def settle():
        while reservation_waits.grant(db, now) == now:
            pass

    db.execute("BEGIN")
    now, waiters = acting(db).now, [f"bot-{number}" for number in range(3 * reservation_waits.TRIED_AT_ONCE)]
    idle = calls(reservation_waits.grant, db, now)
    hold(db, ["src/**"])
    for number, handle in enumerate(waiters):
        reservation_waits.join(acting(db, handle), "acme/app", [f"src/{number // 2}.py"], "", 60, "")
    settle()
    assert calls(reservation_waits.grant, db, now) == idle
    reservations.release(acting(db, "bob"), "acme/app", [])
    settle()
    assert db.column("SELECT holder FROM reservations ORDER BY id") == waiters[::2]
    now += 60
    settle()
    assert db.column("SELECT holder FROM reservations ORDER BY id") == waiters[1::2]
