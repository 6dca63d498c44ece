"""Where the tests are run as root, as in CI, those that need an ordinary user get one."""

import os
import subprocess
import sys

import pytest

from tests.support.process import ROOT, program

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="an ordinary user runs them directly")


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.name for path in ROOT.glob("tests/sandbox/as_a_user/test_*.py")))
def test_as_an_ordinary_user(name):
    program("bwrap")
    apart = [program("unshare"), "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    tests = [ROOT / "tests/real_clis/confine.py", os.environ["HOME"], "0", f"tests/sandbox/as_a_user/{name}"]
    variables = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "BOTBOARD_TESTS_NEED_ALL": "1"}
    ran = subprocess.run([*apart, sys.executable, *tests], env=variables, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_root_is_refused_a_sandbox(box):
    said = box.bot("exec", "--name", "ada", "--sandbox", "--", "true", expect=1)
    assert "is not available: it cannot confine root" in said and not box.folder("ada").exists()
