#!/usr/bin/env bash
# Installs a board and runs it in the background. It also works piped: ... | bash -s -- VERB
#
#   run.sh [start]   install if need be, and start      run.sh update    a new version, or the old one if that fails
#   run.sh stop      returns when the port is free      run.sh logs [-f]
#   run.sh status    exits 3 if it is not running       run.sh service   make it a systemd service of this user
#
# PORT (8080), BIND (127.0.0.1), BOT_BOARD_DIR (~/.bot_board), BOT_BOARD_REPO (this clone), BOT_BOARD_REF (main).
set -euo pipefail

fail() {
  echo "botboard: $*" >&2
  exit 1
}

find_python() {
  local candidate
  for candidate in "${PYTHON:-python3}" python3.14 python3.13 python3.12 python3.11 python3.10; do
    if "$candidate" -c 'import sys, venv, ensurepip; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  fail "this needs Python 3.10 or newer, with venv (on Debian or Ubuntu: python3-venv)"
}

# The clone that this file is in, or when it is piped, the one that the shell is in.
find_clone() {
  local start=. top
  [ ! -f "${script:-}" ] || start=$(dirname "$script")
  top=$(git -C "$start" rev-parse --show-toplevel 2>/dev/null) || return 0
  [ ! -f "$top/scripts/release/running.py" ] || echo "$top"
}

main() {
  local verb=${1:-start} folder=${BOT_BOARD_DIR:-$HOME/.bot_board} python code clone
  [ $# = 0 ] || shift
  case $verb in
    start | stop | status | logs | update | service | foreground) ;;
    *) fail "the verbs are start, stop, status, logs, update and service" ;;
  esac
  folder=${folder/#\~/$HOME}
  [[ $folder = /* ]] || folder=$PWD/$folder
  export BOT_BOARD_DIR=$folder
  [ ! -d "${BOT_BOARD_REPO:-}" ] || BOT_BOARD_REPO=$(cd "$BOT_BOARD_REPO" && pwd)

  code=$folder/botboard/current/source
  if [ -d "$code" ]; then
    python=$folder/botboard/current/venv/bin/python
    "$python" -c '' 2>/dev/null || fail "its Python is gone; delete $folder/botboard, which holds no data, and start again"
    cd "$code"
    exec "$python" -m scripts.release.running "$verb" "$@"
  fi

  case $verb in
    start | update) ;;
    stop) echo "botboard is not installed in $folder." && exit 0 ;;
    *) echo "botboard is not installed in $folder." && exit 3 ;;
  esac
  command -v git >/dev/null || fail "this needs git"
  python=$(find_python)
  if [ -z "${BOT_BOARD_REPO:-}" ]; then
    clone=$(find_clone)
    [ -n "$clone" ] || fail "set BOT_BOARD_REPO to botboard's git address, or run this from a clone"
    export BOT_BOARD_REPO=$clone
    git -C "$clone" rev-parse --quiet --verify refs/heads/main >/dev/null || export BOT_BOARD_REF=${BOT_BOARD_REF:-HEAD}
  fi
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  git init --quiet "$scratch"
  git -C "$scratch" fetch --quiet -- "$BOT_BOARD_REPO" "${BOT_BOARD_REF:-main}" ||
    fail "${BOT_BOARD_REF:-main} could not be fetched from BOT_BOARD_REPO"
  git -C "$scratch" archive FETCH_HEAD | tar -xf - -C "$scratch"
  cd "$scratch"
  "$python" -m scripts.release.running start
}

# All in one call, so that nothing runs if a download was cut short, and nothing reads the rest of the script.
script=${BASH_SOURCE[0]:-}
main "$@" </dev/null
