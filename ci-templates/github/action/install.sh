#!/usr/bin/env bash
# install.sh find: sets the output `key`, which names the profduel to install; empty if PATH has it.
#   A fork's job is not told which that is, so it gets `any_cached` and takes its target branch's.
# install.sh install: unpacks or builds that one unless the cache brought it, and puts it on PATH.
set -euo pipefail

home=$RUNNER_TEMP/profduel-program
source=$(cd "$GITHUB_ACTION_PATH/../../.." && pwd)

fail() {
    echo "::error title=profduel::$1"
    exit 2
}

has_source() {
    grep -qs 'AC_INIT(\[profduel\]' "$source/configure.ac"
}

cache_key() {
    if [ -n "$URL" ]; then
        [[ $SHA256 =~ ^[0-9a-fA-F]{64}$ ]] || fail "the input url needs sha256, the tarball's checksum"
        echo "key=$SHA256" >>"$GITHUB_OUTPUT"
    elif command -v profduel >/dev/null; then
        echo "key=" >>"$GITHUB_OUTPUT"
    elif has_source; then
        local digest
        digest=$(cd "$source" && find /etc/os-release configure.ac Makefile.am ci-templates gate \
            profile replay stats util ! -type d -print0 | sort -z | xargs -0 sha256sum | sha256sum)
        echo "key=${digest%% *}" >>"$GITHUB_OUTPUT"
    else
        printf '%s\n' key=unknown any_cached=true >>"$GITHUB_OUTPUT"
    fi
}

fetch_tarball() {
    case $URL in
    *://*) curl --fail --silent --show-error --location --retry 3 --output "$1" "$URL" ;;
    *) cp -- "$URL" "$1" ;;
    esac || fail "cannot fetch the tarball that the input url names"
    sha256sum --check --status <<<"$SHA256  $1" || fail "the tarball does not have the checksum $SHA256"
}

install_program() {
    local tarball=$RUNNER_TEMP/profduel.tar.gz

    if [ ! -x "$home/bin/profduel" ]; then
        if [ -n "$URL" ]; then
            fetch_tarball "$tarball"
        elif has_source; then
            "$source/scripts/tarball" "$tarball"
        else
            fail "profduel is neither on PATH nor in the cache: set the variables PROFDUEL_URL and PROFDUEL_SHA256. A fork gets no variables, and uses what the last push to the target branch cached: run that job again, or write the inputs url and sha256 into the workflow"
        fi
        mkdir -p "$home"
        tar -xzf "$tarball" -C "$home" --strip-components=1
    fi
    "$home/bin/profduel" --version
    echo "$home/bin" >>"$GITHUB_PATH"
}

case $1 in
find) cache_key ;;
install) install_program ;;
esac
