"""Trying a token for each thing that it will have to do, with requests that change nothing."""

from botboard.forges.client import Declined
from botboard.forges.forge import Forge


async def problems(forge: Forge, base: str | None) -> list[str]:
    repository = await forge.repository()
    found = [] if repository["can_push"] else [f"The token's user has no write access to {forge.repo}."]
    for probe in forge.probes(base or repository["default_branch"]):
        try:
            await forge.client.send(
                probe.method, f"/repos/{forge.repo}{probe.path}", {} if probe.method == "POST" else None
            )
        except Declined as declined:
            found += [f"The token lacks the permission {probe.permission}."] if declined.status == 403 else []
    return found
