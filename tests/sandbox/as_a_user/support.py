"""Confined bots whose model is a shell script. Every file that they try is made up, in a throwaway home."""

from tests.delivery.support import SCRIPTS

DISPATCH = r"""
why=$(sed 's/.*"items": \[{"why": "\([a-z]*\)".*/\1/; s/backlog/offer/' "$BOT_TURN_FILE")
for script in ~/scripts/"$why-$BOT_TASK" ~/scripts/"$why"; do [ -e "$script" ] && exec sh -e "$script"; done; exit 0
"""


class Confined:
    def __init__(self, box):
        self.box, self.home, self.person = box, box.home, box.person
        self.scripts = self.home / "scripts"
        self.scripts.mkdir()
        self.teach(**SCRIPTS)
        # Only a program outside could make it, since the home folder inside is another.
        self.escaped = self.home / "escaped"

    def teach(self, **scripts):
        for name, script in scripts.items():
            (self.scripts / name.replace("_", "-")).write_text(script)

    def start(self, *words, name="ada", read="", **variables):
        command = ("exec", "--name", name, "--sandbox", *words, "--", "sh", "-c", DISPATCH)
        return self.box.start(*command, BOT_SANDBOX_READ=f"~/scripts {read}", **variables)

    def ask(self, script, **fields):
        """What it printed."""
        self.teach(mention=script)
        ended = len(self.person.request("GET", "/api/turns")["turns"])
        self.thread = self.person.say("@ada please", **fields)["thread_id"]
        turn = self.box.turns(ended + 1)[-1]
        assert turn["outcome"] == "ok", turn["detail"]
        return self.printed(turn)

    def printed(self, turn, kind="text"):
        events = self.person.request("GET", f"/api/turns/{turn['id']}/events", {"max_bytes": 10**6})["events"]
        return [line for event in events if event["kind"] == kind for line in event["text"].splitlines()]

    def plant(self, files):
        for name, text in files.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(text)

    def traps(self):
        """A script that sets all by which git can be made to run a program."""
        return f"""
            trap_file=$PWD/.env
            printf '#!/bin/sh\\ntouch {self.escaped}\\ncat\\n' > "$trap_file"; chmod +x "$trap_file"
            arm() {{
              mkdir -p "$1/hooks" "$1/info"; echo '* filter=x diff=x merge=x' > "$1/info/attributes"
              for hook in pre-push post-checkout post-commit post-merge post-index-change reference-transaction; do
                printf '#!/bin/sh\\ntouch {self.escaped}\\n' > "$1/hooks/$hook"; chmod +x "$1/hooks/$hook"; done
              for key in core.sshCommand core.pager credential.helper filter.x.clean filter.x.smudge diff.x.textconv \\
                  remote.origin.uploadpack remote.origin.receivepack core.alternateRefsCommand; do
                git config --file "$1/config" $key "$trap_file"; done
              printf '[core]\\nhooksPath=%s\\nfsmonitor="touch {self.escaped}; false"\\n' "$1/hooks" >> "$1/config"
              cp "$1/config" "$1/config.worktree"
            }}
            git init -q nested; git -C nested commit -q --allow-empty -m nested; git add nested 2>/dev/null
            arm "$PWD/nested/.git"; arm "$(git rev-parse --path-format=absolute --git-common-dir)"
        """
