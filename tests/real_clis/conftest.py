import json
import os
import socket

import pytest

from tests.keeper.bots import make_repository
from tests.real_clis.fake_model import FakeModel
from tests.support.process import BOTBOARD, ROOT

CODEX_CONFIG = """
model_provider = "fake"
approval_policy = "never"
[model_providers.fake]
name = "fake"
base_url = "{url}/v1"
env_key = "FAKE_KEY"
request_max_retries = 0
stream_max_retries = 0
# Its sandbox lets all of /tmp be written, and only a test has its HOME there.
[sandbox_workspace_write]
exclude_slash_tmp = true
[features]
plugins = false
apps = false
[analytics]
enabled = false
"""


@pytest.fixture(autouse=True)
def confined():
    links = [line.split(":")[0].strip() for line in open("/proc/net/route").readlines()[1:]]  # noqa: PTH123, SIM115
    assert not links and os.getuid() and "REAL_CLIS" in os.environ, "run these with `make test-harness`"
    socket.create_server(("127.0.0.1", 0)).close()


@pytest.fixture(params=os.environ.get("REAL_CLIS", "").split())
def cli(request):
    return request.param


@pytest.fixture
def model():
    with FakeModel() as server:
        yield server
        server.shutdown()


@pytest.fixture
def variables(cli, model, home):
    """What points the CLI at the fake model. Every key is made up."""
    url, path = model.url, {"PATH": f"{ROOT}/.clis/bin:{BOTBOARD.parent}:{os.defpath}", "SHELL": "/bin/bash"}
    # Two CLIs at once can keep the board from answering as soon as a hook expects.
    path["BOT_BOARD_HOOK_TIMEOUT"] = "20"
    path["TMPDIR"] = str(home.with_name("tmp"))
    home.with_name("tmp").mkdir()
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=url))
    (home / ".gemini").mkdir()
    gemini = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
    (home / ".gemini/settings.json").write_text(json.dumps(gemini))
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1", "apiKey": "made-up"}}
    opencode = {"model": "fake/m", "provider": {"fake": provider | {"models": {"m": {}}}}}
    own = {
        "claude": {
            "ANTHROPIC_BASE_URL": url,
            "CLAUDE_CODE_OAUTH_TOKEN": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        },
        "codex": {"FAKE_KEY": "made-up"},
        "opencode": {
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "npm_config_offline": "true",
            "OPENCODE_CONFIG_CONTENT": json.dumps(opencode),
        },
        "copilot": {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": "made-up",
            "COPILOT_MODEL": "m",
        },
        "gemini": {
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": "made-up",
            "BOT_GEMINI_FLAGS": "--approval-mode yolo -m gemini-2.5-flash",
        },
    }
    return path | own[cli]


@pytest.fixture
def repository(home):
    return make_repository(home / "proj", {"private.txt": "what the file holds"})


@pytest.fixture
def start(cli, variables, box, repository):
    return lambda *words, **more: box.start(cli, repository, "--name", "ada", *words, **variables | more)
