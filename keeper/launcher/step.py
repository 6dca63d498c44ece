"""A turn with no model: merge a change with its base's tip, check that very tree, and for a merge, push it."""

from contextlib import suppress

from botboard.client import Json
from botboard.core import delivery, masking
from keeper.errors import Problem
from keeper.launcher.kit import Kit
from keeper.launcher.project_work import ProjectWork, Ran
from keeper.launcher.watch import Watch
from keeper.workspaces import branches, diffs
from keeper.workspaces.workspace import Workspace

# A base that moves this often during one step is tried again in another.
MOST_PUSHES = 5


class Step:
    def __init__(self, kit: Kit, brief: Json) -> None:
        self._kit, self._brief = kit, brief
        self._watch = Watch(kit, brief, has_time_limit=False)
        self._found: Json = {"thread_id": brief["workspace"]["thread_id"]}

    def play(self) -> Json:
        """The report for the board. Its outcome is `ok` whatever the step found, if it found it."""
        watch = self._watch
        with watch.being_busy(self._brief["workspace"]["step"]):
            try:
                with watch.holding_the_turn():
                    self._work = ProjectWork(self._kit, watch, self._brief)
                    with self._work.opened():
                        result = self._find_out()
            except (Problem, OSError) as error:
                outcome, detail = watch.cut or ("failed", str(error))
                if not watch.cut and hasattr(self, "_work"):
                    self._mend()
                watch.events.add({"kind": "error", "text": detail})
                return {"outcome": outcome, "detail": watch.in_a_line(detail)}
        found = self._found | {"result": result}
        is_unchecked = result == "passed" and not self._work.given["settings"]["check"]
        return {
            "outcome": "ok",
            "detail": watch.in_a_line(
                found.get("problem") or ("It merges with the base." if is_unchecked else _IN_WORDS[result])
            ),
            "workspace": found,
        }

    def _find_out(self) -> delivery.Result:
        work, repository = self._work, self._work.repository
        if work.given["must_push"] and (failure := self._push_branch()):
            return failure
        if work.given["step"] == "push":
            return "pushed"
        for _ in range(MOST_PUSHES):
            known, head, tip = work.given["head"], repository.commit(work.branch), work.tip()
            if head is None or repository.contains(tip, head):
                # An earlier step may have pushed it and died, or a person may have merged it.
                return self._merged_before(known, tip) if known and repository.contains(tip, known) else "empty"
            self._found |= {"head": head, "base_commit": tip}
            if work.given["step"] == "merge" and head != known:
                return "moved"
            if work.given["step"] == "check":
                self._found["files"] = masking.in_json(diffs.files(repository, tip, head), self._kit.journal.secrets)
            if result := self._merge_and_check(head, tip):
                return result
        raise Problem(f"{work.base} moved {MOST_PUSHES} times while this was being checked")

    def _push_branch(self) -> delivery.Result | None:
        self._work.own()
        try:
            self._found |= self._work.push(is_submitted=True)
        except branches.Unfinished as unfinished:
            self._note_log(str(unfinished))
            return "unfinished"
        except Problem as problem:
            return self._refused(problem)
        return None

    def _merge_and_check(self, head: str, tip: str) -> delivery.Result | None:
        """None if the base has moved meanwhile."""
        work, task = self._work, self._brief["items"][0]["task"]
        subject = f"Merge {task['id']}: {' '.join(task['title'].split())}".replace("\0", "").removesuffix(": ")
        message = f"{subject}\n\nBot: {task['owner']}\nTask: {task['id']}"
        with work.merging(tip) as workspace:
            if conflict := branches.merge(workspace, head, "--no-ff", f"--message={message}"):
                self._note_log(conflict)
                return "conflict"
            commit, tree = workspace.git("rev-parse", "HEAD", "HEAD^{tree}").split()
            workspace.hand_over(commit)
        if tree != work.given["passed_tree"] and not self._passes(workspace, commit):
            return "failed" if self._is_base_green(tip) else "base_red"
        if work.given["step"] == "check":
            return "passed"
        self._found["passed_tree"] = tree
        return self._push_base(commit, head, tip)

    def _passes(self, workspace: Workspace, commit: str) -> bool:
        """On a second try, if need be."""
        ran = self._check(self._work.scratch(commit) if self._kit.is_confined else workspace)
        self._found["is_flaky"] = False
        if not ran.has_passed and not ran.has_hung and (again := self._check(self._work.scratch(commit))).has_passed:
            self._found["is_flaky"] = True
            self._note_log(f"{ran.log}\n\nOn a second try it passed.")
            return again.has_passed
        self._note_log(ran.log)
        return ran.has_passed

    def _check(self, workspace: Workspace) -> Ran:
        check = self._work.given["settings"]["check"]
        if not check:
            return Ran(True, "The project has no check.")
        ready = self._work.set_up(workspace)
        return self._work.run(check, workspace) if ready.has_passed else ready

    def _is_base_green(self, tip: str) -> bool:
        if tip == self._work.given["red_base"]:
            return False
        self._watch.events.add({"kind": "notice", "text": f"Checking {self._work.base} by itself."})
        ran = self._check(self._work.scratch(tip))
        ran = ran if ran.has_passed or ran.has_hung else self._check(self._work.scratch(tip))
        if not ran.has_passed:
            self._note_log(ran.log)
        return ran.has_passed

    def _push_base(self, commit: str, head: str, tip: str) -> delivery.Result | None:
        """Without force, so that it is refused if the base has moved."""
        work, repository = self._work, self._work.repository
        pushing = [f"--git-dir={repository.git_dir}", "push", *repository.push_options()]
        try:
            with repository.locked():
                self._watch.slow_git([*pushing, "origin", f"{commit}:refs/heads/{work.base}"])
        except Problem as problem:
            repository.fetch(self._watch.slow_git)
            return None if work.tip() != tip else self._refused(problem)
        self._found["merged_commit"] = commit
        self._remove_branch(head)
        return "merged"

    def _remove_branch(self, head: str) -> None:
        """Unless it has moved."""
        repository, ref = self._work.repository, f"refs/heads/{self._work.branch}"
        with repository.locked():
            repository.ask("push", *repository.push_options(), f"--force-with-lease={ref}:{head}", "origin", f":{ref}")

    def _merged_before(self, head: str, tip: str) -> delivery.Result:
        after_it = set(self._work.repository.git("rev-list", "--ancestry-path", f"{head}..{tip}").split())
        on_the_base = self._work.repository.git("rev-list", "--first-parent", "--reverse", f"{head}..{tip}").split()
        first = next((commit for commit in on_the_base if commit in after_it), head)
        is_fast_forward = self._work.repository.ask("rev-parse", f"{first}^1") == head
        self._found |= {"head": head, "merged_commit": head if is_fast_forward else first}
        self._note_log("The remote had it already.")
        self._remove_branch(head)
        return "merged"

    def _refused(self, problem: Problem) -> delivery.Result:
        if not (remedy := branches.remedy(str(problem))):
            raise problem
        self._found["problem"] = remedy
        self._note_log(str(problem))
        return "refused"

    def _note_log(self, text: str) -> None:
        self._found["log"] = delivery.end_of(self._kit.journal.masked(text), delivery.MAX_LOG_BYTES)

    def _mend(self) -> None:
        """So that the next try does not meet the same damage."""
        with suppress(Problem, OSError):
            self._work.repository.mend()


_IN_WORDS: dict[delivery.Result, str] = {
    "pushed": "Its branch is pushed.",
    "passed": "The check passed.",
    "merged": "It is merged.",
    "failed": "The check failed.",
    "conflict": "It conflicts with the base.",
    "unfinished": "Its workspace is amid a merge.",
    "empty": "Its branch adds nothing to the base.",
    "moved": "Its branch has moved since it was approved.",
    "base_red": "The base fails the check by itself.",
    "refused": "The push was refused.",
}
