#!/usr/bin/env bash
# An operator's script for kmirror 2.0: the tool's new flags, and the new keys that it reads back.
# Usage: operate.sh TOOL SOURCE DESTINATION FOLDER
# The source is a kmirror-broker with the topic `orders`, and both have broker.properties. At the
# end the destination serves that topic, as east.orders, and its mirror back is synchronous.
set -euo pipefail
readonly tool=$1 source=$2 destination=$3 mirror_settings=${0%/*}/mirror.properties
cd "$4"
trap 'echo "operate.sh: line $LINENO failed" >&2' ERR

on_a() { "$tool" --bootstrap-server "$source" --timeout 60s "$@"; }
on_b() { "$tool" --bootstrap-server "$destination" --timeout 60s "$@"; }

# Fails unless the input, which is JSON, has each of the keys.
has_keys() {
  python3 -c '
import json, sys
keys = set()
json.load(sys.stdin, object_hook=keys.update)
missing = sorted(set(sys.argv[1:]) - keys)
sys.exit(f"The JSON lacks {missing}" if missing else 0)' "$@"
}

echo client.id=operator >login
echo topics.prefix=east. | cat - "$mirror_settings" >a.properties
echo source.topics.prefix=east. >b.properties

# A setting that is no longer read is refused, or draws a warning.
on_b --create --mirror a-to-b --mirror-config a.properties --source-bootstrap-server "$source" \
  2>warnings || cat warnings >&2
diff /dev/null warnings >&2
on_b --start --mirror a-to-b --topics orders --from 2026-03-01T08:00:00Z --dry-run --json |
  has_keys findings neededBytes freeBytes warnings setAsideRange setAsideTailRange leftOutRange \
    copyAgain sameTopic
on_b --start --mirror a-to-b --topics orders --from latest --all --json |
  has_keys setAsideRange setAsideTail
on_b --list --json |
  has_keys exists ownRetention syncSteps synchronous synchronousTransactions
on_b --describe --all --json |
  has_keys setAsideRange ownRetention groupCount offsetsAgeMs strayOffsets synchronous \
    confirmationDelayMs leftOutBelow
on_b --verify --mirror a-to-b --all --json | has_keys missingRange leftOutRange
on_b --stop --mirror a-to-b --dry-run --json | has_keys transactions
on_b --salvage --topics east.orders --set-aside --export tails.jsonl

on_b --synchronous on --mirror a-to-b --source-command-config login --json |
  has_keys topics warnings
on_b --synchronous off --mirror a-to-b
on_a --synchronous off --force

on_a --create --mirror b-to-a --mirror-config b.properties --source-bootstrap-server "$destination"
on_b --switchover --mirror a-to-b --unfenced --dry-run
on_b --switchover --mirror a-to-b --abort
on_a --switchover --abort --force
on_b --switchover --mirror a-to-b --reverse b-to-a --json | has_keys topics fence reverse closedMs
on_b --stop --mirror a-to-b --json | has_keys hasAcknowledged transactions groupCount offsetsAgeMs
on_a --synchronous on --mirror b-to-a
# This broker coordinates no transactions. A flag that is gone would be refused in other words.
{ on_a --synchronous on --mirror b-to-a --transactions 2>&1 || true; } | grep --quiet 'cannot make'
