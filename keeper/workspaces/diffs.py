"""A change's diff by file, within the board's limits."""

from botboard.client import Json
from botboard.core.delivery import MAX_DIFF_BYTES, MAX_FILES, MAX_PATCH_BYTES
from keeper.workspaces.repository import Repository

MOST_LINES = 1500
LARGEST_FILE_BYTES = 1_000_000

_PLAIN = (
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-renames",
    "--ignore-submodules=none",
    "--submodule=short",
)


def files(repository: Repository, base: str, head: str) -> list[Json]:
    """Since the branch left the base. What is too large is never read."""
    span = f"{base}...{head}"
    rows = [
        entry.split("\t", 2) for entry in repository.git("diff", *_PLAIN, "--numstat", "-z", span).split("\0") if entry
    ]
    shown, room = rows[:MAX_FILES], MAX_DIFF_BYTES
    sizes = _sizes(repository, [repository.git("merge-base", base, head), head], [path for *_, path in shown])
    found = []
    for added, removed, path in shown:
        file: Json = {
            "path": _text(path)[-1000:],
            "added": int(added.strip("-") or 0),
            "removed": int(removed.strip("-") or 0),
        }
        patch = None
        if (
            added != "-"
            and file["added"] + file["removed"] <= MOST_LINES
            and sizes.get(path, 0) <= LARGEST_FILE_BYTES
            and room > 0
        ):
            whole = repository.git("--literal-pathspecs", "diff", *_PLAIN, "--unified=3", span, "--", path)
            patch = _text(whole[whole.find("\n@@ ") + 1 :] if "\n@@ " in whole else "")
            room -= min(len(patch), MAX_PATCH_BYTES)
        if patch is not None and len(patch) <= MAX_PATCH_BYTES:
            found.append(
                file
                | {"patch": patch, "summary": "" if patch else "No line changed: it is empty, or has another mode."}
            )
        else:
            found.append(file | {"summary": "A binary file." if added == "-" else "Too large to show."})
    rest = {"path": "…", "added": 0, "removed": 0, "summary": f"And {len(rows) - MAX_FILES:,} more files."}
    return [*found, rest] if len(rows) > MAX_FILES else found


def _sizes(repository: Repository, commits: list[str], paths: list[str]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for commit in commits if paths else ():
        for entry in filter(
            None, repository.git("--literal-pathspecs", "ls-tree", "-lz", commit, "--", *paths).split("\0")
        ):
            facts, path = entry.split("\t", 1)
            sizes[path] = max(sizes.get(path, 0), int(facts.split()[-1].strip("-") or 0))
    return sizes


def _text(raw: str) -> str:
    return raw.encode(errors="surrogateescape").decode(errors="replace").replace("\0", "")
