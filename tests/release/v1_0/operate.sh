#!/usr/bin/env bash
# An operator's script for kmirror 1.0: every flag of kafka-cluster-mirrors, and what it reads back.
# Usage: operate.sh TOOL SOURCE DESTINATION FOLDER
# The source is a kmirror-broker with the topic `orders`. The mirror a-to-b is left running.
set -euo pipefail
readonly tool=$1 source=$2 destination=$3 mirror_settings=${0%/*}/mirror.properties
cd "$4"
trap 'echo "operate.sh: line $LINENO failed" >&2' ERR

on_a() { "$tool" --bootstrap-server "$source" --timeout 60s "$@"; }
on_b() { "$tool" --bootstrap-server "$destination" --command-config login --timeout 60s "$@"; }

# Fails unless the input has each of the words.
has() {
  local text word
  text=$(cat)
  for word in "$@"; do
    grep --quiet --word-regexp --fixed-strings -- "$word" <<<"$text" && continue
    echo "There is no $word in: $text" >&2
    return 1
  done
}

echo client.id=operator >login
echo "bootstrap.servers=$source" | cat - "$mirror_settings" >a.properties
printf '%s\n' "bootstrap.servers=$destination" source.cluster.id=release-1-0 >b.properties
echo mirror.replication.throttled.rate=20000000 >faster.properties

# A setting that is no longer read is refused, or draws a warning.
on_b --create --mirror a-to-b --mirror-config a.properties 2>warnings || cat warnings >&2
diff /dev/null warnings >&2
on_b --alter --mirror a-to-b --mirror-config faster.properties
on_b --start --mirror a-to-b --topics orders --dry-run --json |
  has topics created running partitions keepRange cutRange preserved copyRange trimRange \
    lostRange error errorMessage from to
on_b --start --mirror a-to-b --topics 'orders,invoices-.*' --json |
  has partitions state aligned errorMessage cutRange tail
on_b --list | has a-to-b MIRROR TOPICS
on_b --list --mirror a-to-b --json | has a-to-b 20000000
on_b --describe | has MIRROR TOPIC PARTITION SOURCE-OFFSET DESTINATION-OFFSET LAG STATE
on_b --describe --mirror a-to-b --topics orders --json |
  has mirror topic partition sourceOffset destinationOffset lag state retryAttempt errorMessage \
    waitingFor writable lagMs lastFetchAgeMs lostRanges cutRange suspect
on_b --describe --failed
"$tool" --bootstrap-server "$destination" --describe --watch --interval 100ms --timeout 1s --json |
  has timeMs warnings partitions offsetsPerSecond bytesPerSecond catchUpMs notGaining
on_b --verify --mirror a-to-b --json |
  has result same reason firstDifference comparedRange copyRange sourceRange sameRecords \
    compactedRecords bytes
on_b --pause --mirror a-to-b --topics orders
on_b --resume --mirror a-to-b
on_b --recover --mirror a-to-b

# Over, back, and over again.
on_b --stop --mirror a-to-b --drain --quiet-period 100ms --json |
  has lastMirroredOffset lastKnownLag lagAgeMs abortedCount abortedTransactions clampedCount \
    clampedGroups writable
on_a --create --mirror b-to-a --mirror-config b.properties
on_a --start --mirror b-to-a --topics orders
on_a --stop --mirror b-to-a | has LAST-MIRRORED LAST-KNOWN-LAG LAG-AGE ABORTED CLAMPED WRITABLE
on_b --start --mirror a-to-b --topics orders
on_a --delete --mirror b-to-a

on_b --salvage --mirror a-to-b --json | has tails
on_b --salvage --topics 'orders.*' --export tails.jsonl --purge
# There is no such tail. A flag that is gone would be refused in other words.
{ on_b --salvage --tail orders-0:7:1 2>&1 || true; } | has tail orders-0:7:1
"$tool" --help | has --tail --version
