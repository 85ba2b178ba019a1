# shellcheck shell=bash
# For scripts that run several checks, each even if an earlier one failed.

_rows=()
_failed=()

_row() {
  printf '%-6s %4d:%02d  %s' "$1" $(($2 / 60)) $(($2 % 60)) "$3"
}

# Usage: run_step NAME COMMAND...
# The command runs in a shell of its own, which ends at its first failure.
run_step() {
  local name=$1 start=$SECONDS result=passed
  echo "=== $name (at $SECONDS s)"
  # Not the condition of an `if`, where the shell would ignore -e.
  (
    set -e
    "${@:2}"
  ) </dev/null
  # shellcheck disable=SC2181
  if (($? != 0)); then
    result=FAILED
    _failed+=("$name")
  fi
  _rows+=("$(_row "$result" $((SECONDS - start)) "$name")")
}

# Prints each step's result and time, and exits with 1 if any failed.
finish_steps() {
  local result=passed
  ((${#_failed[@]} == 0)) || result=FAILED
  printf '%s\n' '=== Steps' 'Result   min:s  Step' "${_rows[@]}" "$(_row $result $SECONDS 'In all')"
  exit $((${#_failed[@]} > 0))
}
