# shellcheck shell=bash
# For scripts that run several checks, each even if an earlier one failed.

_rows=()
_status=0

_row() {
  printf '%-6s %4d:%02d  %s' "$1" $(($2 / 60)) $(($2 % 60)) "$3"
}

# Usage: _record NAME STATUS SECONDS
_record() {
  local result=passed
  if (($2 != 0)); then
    result=FAILED
    _status=1
  fi
  _rows+=("$(_row "$result" "$3" "$1")")
}

# Usage: run_step NAME COMMAND...
# The command runs in a shell of its own, which ends at its first failure.
run_step() {
  local start=$SECONDS
  echo "=== $1 (at $SECONDS s)"
  (
    set -e
    "${@:2}"
  ) </dev/null
  _record "$1" $? $((SECONDS - start))
}

# Usage: run_beside NAME PROGRAM...
# Starts one step that takes only the processor time that the next steps leave. Its output is shown
# after theirs.
run_beside() {
  _beside_name=$1 _beside_start=$SECONDS _beside_folder=$(mktemp --directory)
  echo "=== $1 (at $SECONDS s), beside what follows"
  {
    # A shell has its background commands ignore Ctrl-C.
    env --default-signal=INT nice -n 19 "${@:2}" </dev/null >"$_beside_folder/output" 2>&1
    echo "$? $SECONDS" >"$_beside_folder/end"
  } &
}

_await_beside() {
  local status=1 end=$SECONDS
  echo "=== $_beside_name (begun at $_beside_start s)"
  wait
  cat "$_beside_folder/output"
  read -r status end <"$_beside_folder/end"
  rm -r "$_beside_folder"
  _record "$_beside_name, beside the others" "$status" $((end - _beside_start))
}

# Prints each step's result and time, and exits with 1 if any failed.
finish_steps() {
  [[ -z ${_beside_name:-} ]] || _await_beside
  _record 'In all' "$_status" "$SECONDS"
  printf '%s\n' '=== Steps' 'Result   min:s  Step' "${_rows[@]}"
  exit "$_status"
}
