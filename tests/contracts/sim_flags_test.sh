#!/bin/bash
# kmirror-sim's flags for a host's capabilities.
set -euo pipefail
readonly sim=testkit/simulator/kmirror-sim

# Usage: expect STATUS TEXT ARGUMENT...
expect() {
  local status=0 output
  output=$("$sim" "${@:3}" 2>&1) || status=$?
  if [[ $status != "$1" || $output != *"$2"* ]]; then
    printf '%s gave %s, and not %s with "%s":\n%s\n' "${*:3}" "$status" "$1" "$2" "$output"
    exit 1
  fi
}

# How often the stories took that path.
reached() {
  "$sim" --seeds 20 "${@:2}" | awk -v name="$1" '$3 == name { print $1 }'
}

expect 2 '"cuts" is none of adopts_topic_ids, cuts_tails' --lacks pid_reset,cuts
expect 2 'pid_reset is in both' --lacks pid_reset --has pid_reset
expect 2 '--append-bytes-max cannot be "0"' --append-bytes-max 0
expect 2 'needs a host that has holds_cleanup' --plot zero-loss --lacks pid_reset
expect 2 'tiers_logs needs holds_cleanup' --has tiers_logs
expect 0 'Raft-like' --trace --lacks keeps_epochs --lacks has_groups

test "$(reached producers_reset_by_host --lacks pid_reset)" -gt 0
test "$(reached producers_reset_by_host --has holds_cleanup)" -eq 0
test "$(reached segment_uploaded --has holds_cleanup,tiers_logs)" -gt 0
test "$(reached segment_uploaded --lacks tiers_logs)" -eq 0
