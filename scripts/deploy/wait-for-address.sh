#!/bin/sh
# wait-for-address.sh FILE NAME [SECONDS]
# Waits until this machine has the address that NAME is set to in FILE. A tailnet's comes up some time after boot.
set -eu

[ -f "$1" ] || exit 0
address=$(tr -d '\000\r\357\273\277\376\377' <"$1" |
  sed -n "s/^[[:space:]]*\(export[[:space:]]*\)\{0,1\}$2[[:space:]]*=[[:space:]]*[\"']\{0,1\}\[\{0,1\}\([0-9A-Za-z.:-]*\).*/\2/p" |
  tail -n 1)
case $address in
  "" | 0.0.0.0 | :: | ::1 | 127.*) exit 0 ;;
  *:*) ;;
  *[!0-9.]*) exit 0 ;;
esac

left=${3:-120}
until ip -o address show | grep -qiF " $address/"; do
  if [ "$left" -le 0 ]; then
    echo "this machine does not have the address $address, which is $2 in $1" >&2
    exit 1
  fi
  left=$((left - 1))
  sleep 1
done
