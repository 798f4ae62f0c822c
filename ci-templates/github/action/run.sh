#!/usr/bin/env bash
# Turns the action's inputs into one profduel command, and its exit code into the step's.
set -euo pipefail

readonly INCONCLUSIVE=3
# In the workspace, so that the command in the report fits an artifact unpacked under this name.
readonly OUT=profduel-out
readonly PARANOID=/proc/sys/kernel/perf_event_paranoid

fail() {
    echo "::error title=profduel::$1"
    exit 2
}

# GitHub's own machines forbid sampling, but are thrown away after the job. Others are left alone.
allow_sampling() {
    if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ -z "${ACT:-}" ] &&
        [ "$(cat "$PARANOID" 2>/dev/null || echo 0)" -gt 1 ]; then
        sudo -n sysctl -q kernel.perf_event_paranoid=1 ||
            echo "::notice title=profduel::cannot lower kernel.perf_event_paranoid"
    fi
}

case $PROFDUEL_ACTION_MODE in
check) words=(check --post) ;;
shard) words=(check --shard) ;;
build) words=(check --build-only --cache "$RUNNER_TEMP/profduel-cache") ;;
merge) words=(check --post --from "${PROFDUEL_ACTION_FROM:?the input from is needed}"/*/) ;;
post) words=(post "${PROFDUEL_ACTION_FROM:?the input from is needed}") ;;
*) fail "the input mode must be check, shard, merge, post, build or install" ;;
esac
case $PROFDUEL_ACTION_INCONCLUSIVE in
warn) ;;
fail) [ "${words[0]}" != check ] || words+=(--inconclusive fail) ;;
*) fail "the input inconclusive must be warn or fail" ;;
esac
if [[ $PROFDUEL_ACTION_MODE =~ check|shard|merge ]]; then
    rm -rf "$OUT"
    echo "folder=$PWD/$OUT" >>"$GITHUB_OUTPUT"
    words+=(--out "$OUT")
fi
if [[ $PROFDUEL_ACTION_MODE =~ check|shard ]]; then
    allow_sampling
    words+=(--cache "$RUNNER_TEMP/profduel-cache")
    [ -z "$PROFDUEL_ACTION_BUDGET" ] || words+=(--budget "$PROFDUEL_ACTION_BUDGET")
fi
[ -z "$PROFDUEL_ACTION_CONFIG" ] || words+=(--config "$PROFDUEL_ACTION_CONFIG")
read -r -d '' -a more <<<"$PROFDUEL_ACTION_ARGUMENTS" || true

code=0
profduel "${words[@]}" "${more[@]}" || code=$?
case $code in
0 | 1) ;;
"$INCONCLUSIVE")
    echo "::warning title=profduel::Inconclusive: too little data to rule out a regression"
    code=0
    ;;
*) echo "verdict=error" >>"$GITHUB_OUTPUT" ;;
esac
exit "$code"
