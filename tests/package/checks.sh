#!/usr/bin/env bash
# Sourced by the tests of this folder. A test goes on after a failed check, and ends with `finish`.

failures=0

check() {
  if "${@:2}"; then
    echo "ok ($SECONDS s): $1"
  else
    echo "FAILED: $1"
    ((++failures))
  fi
}

# As `check`, for a step without which the rest means nothing.
require() {
  local before=$failures
  check "$@"
  ((failures == before)) || finish
}

# Shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { tail -n 60 <<<"$output" && return 1; }
}

not() { ! "$@"; }

# prints PATTERN COMMAND...: it succeeds, and a line of its output matches.
prints() {
  local output
  output=$("${@:2}" 2>&1) && grep -qE -- "$1" <<<"$output" && return
  echo "$output"
  return 1
}

finish() { exit $((failures > 0)); }
