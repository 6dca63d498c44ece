#!/usr/bin/env bash
# run.sh VENV_BIN "CLI..." [PYTEST ARGUMENTS]
# Installs the CLIs under .clis/, then tests them as an ordinary user with no network but loopback and no home folder.
set -euo pipefail
cd "$(dirname "$0")/../.."
python=$(cd "$1" && pwd)/python
read -ra clis <<<"$2"
shift 2

mkdir -p .clis/bin
for cli in "${clis[@]}"; do
  package=$(awk -v cli="$cli" '$1 == cli { print $2 }' tests/real_clis/versions.txt)
  [ -n "$package" ] || { echo "no such CLI: $cli" >&2; exit 2; }
  folder=$PWD/.clis/$cli-${package##*@}
  if [ ! -e "$folder/installed" ]; then
    mkdir -p "$folder"
    npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel=error "$package"
    touch "$folder/installed"
  fi
  # Their install scripts, which are not run, would only put these binaries in place.
  platform=linux-$(node -p process.arch)
  case $cli in
    claude) program=@anthropic-ai/claude-code-$platform/claude ;;
    opencode) program=opencode-$platform/bin/opencode ;;
    *) program=.bin/$cli ;;
  esac
  ln -sfn "$folder/node_modules/$program" ".clis/bin/$cli"
done
ln -sfn "$(node -p process.execPath)" .clis/bin/node

as_root=()
[ "$(id -u)" = 0 ] || as_root=(--user --map-root-user)
exec unshare "${as_root[@]}" --net --mount --pid --fork --kill-child --mount-proc \
  env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin REAL_CLIS="${clis[*]}" \
  "$python" tests/real_clis/confine.py "$HOME" "$(id -u)" -n 2 tests/real_clis "$@"
