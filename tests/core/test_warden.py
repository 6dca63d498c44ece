"""How the processes of a run are ended."""

import os

from botboard.core import supervised, warden
from tests.support.process import environment

SHELLS = 20
# The throwaway processes spread the ids, as other work on a box does.
SCRIPT = f"""
for number in $(seq {SHELLS}); do
  (
    for throwaway in $(seq 20); do (:); done
    sh -c 'echo ready; exec sleep 600'
    echo went on
  ) &
done
wait
"""


def test_a_script_that_is_stopped_does_not_go_on_to_its_next_command(home):
    lines = []
    variables = environment(home, **{warden.MARK: os.urandom(8).hex()})
    ending = supervised.run(["sh", "-c", SCRIPT], home, variables, lambda: len(lines) >= SHELLS, on_line=lines.append)
    assert (ending.was_cut, lines) == (True, ["ready"] * SHELLS)
