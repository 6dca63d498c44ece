"""The environment inside. It starts from nothing, since a shell's variables hold keys to much else."""

import re
from collections.abc import Collection, Mapping

from keeper import fleet_env
from keeper.settings import Settings

_HARMLESS = re.compile(
    r"HOME|PATH|USER|LOGNAME|SHELL|TERM|TZ|LANG|LANGUAGE|LC_\w+|(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)"
    r"|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE|AGENTBOARD_CA_FILE|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)"
    r"|BOARD|BOT_BOARD_(URL|HANDLE|TOKEN|HOOK_TIMEOUT)|AGENTBOARD_URL|AGENT_ID|BOT_(RUN|TURN|TURN_MESSAGE|TASK)"
)
CERTIFICATES = re.compile(r"SSL_CERT_(FILE|DIR)|\w+_CA_(CERTS|BUNDLE|FILE)")


def inside(outside: Mapping[str, str], given: Settings, secrets: Collection[str], of_the_cli: str) -> dict[str, str]:
    """`secrets` are those of the fleet that the project lists. `of_the_cli` matches the names that a CLI needs."""
    listed, of_the_fleet = given.handles("BOT_SANDBOX_ENV"), fleet_env.read()

    def is_given(name: str) -> bool:
        is_listed = name in secrets if name in of_the_fleet else name in listed
        return is_listed or bool(_HARMLESS.fullmatch(name) or re.fullmatch(of_the_cli, name))

    return {name: value for name, value in outside.items() if is_given(name)}
