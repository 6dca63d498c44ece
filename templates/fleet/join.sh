#!/bin/sh
# Installs this board's botboard for the current user, joins the box to the board, and starts its keeper.
set -eu

fail() { echo "botboard: $*" >&2; exit 1; }

# In a function, so that nothing runs if the download was cut short.
join() {
  board='{{ url }}'
  code='{{ code }}'
  # Each build has a virtualenv of its own, and this leads to the one in use.
  link="$HOME/.bot_board/keeper-venv"

  python=
  for candidate in python3 python3.14 python3.13 python3.12 python3.11 python3.10; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then python=$candidate; break; fi
  done
  [ -n "$python" ] || fail "this box needs Python 3.10 or newer"
  command -v git >/dev/null || fail "this box needs git"

  mkdir -p "$HOME/.bot_board/keeper-builds"
  venv=$(mktemp -d "$HOME/.bot_board/keeper-builds/build.XXXXXX")
  trap 'rm -rf "$venv"' EXIT
  curl -fsS --noproxy '*' -o "$venv/{{ wheel }}" "$board/api/fleet/join/$code/package"
  echo "Installing botboard in $link ..."
  "$python" -m venv "$venv" || fail "Python cannot make a virtualenv; on Debian or Ubuntu, install python3-venv"
  "$venv/bin/python" -m pip --disable-pip-version-check --quiet install "$venv/{{ wheel }}"
  rm "$venv/{{ wheel }}"
  trap - EXIT
  # An earlier version made a folder there.
  rm -rf "$link"
  ln -s "$venv" "$link"

  mkdir -p "$HOME/.local/bin"
  for name in bot keeper routines botboard agentboard workboard; do
    [ -e "$HOME/.local/bin/$name" ] || ln -sf "$link/bin/$name" "$HOME/.local/bin/$name"
  done
  "$venv/bin/keeper" join "$board" "$code"
  BOARD=$board "$venv/bin/keeper" install
}

join </dev/null
