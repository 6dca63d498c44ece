#!/bin/sh
# Stands in for Claude Code. It is logged out while ~/logged-out exists, and a run lasts while ~/busy does.
if [ "$1 $2" = "auth status" ]; then
  [ -e "$HOME/logged-out" ] && { echo '{"loggedIn": false}'; exit 1; }
  echo '{"loggedIn": true}'
  exit
fi

for word in "$@"; do
  case ${previous-} in
    --session-id) session=$word how=new cost=0.25 ;;
    # The real one reports the cost of the whole session so far.
    --resume) session=$word how=resumed cost=0.75 ;;
  esac
  previous=$word
done
cat > "$HOME/prompt-$BOT_TURN"
echo "$how $session ${DEPLOY_TOKEN-}" > "$HOME/run-$BOT_TURN"
while [ -e "$HOME/busy" ]; do sleep 0.05; done
botboard say "Done." --reply-to "$BOT_TURN_MESSAGE" >&2 || exit
printf '{"type": "result", "result": "Done.", "session_id": "%s", "total_cost_usd": %s, "usage": {"input_tokens": 200}}\n' "$session" "$cost"
