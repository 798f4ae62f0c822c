#!/usr/bin/env bash
# Sourced by the other scripts: installs the Debian or Ubuntu packages that are missing.

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "Run this as root, then try again: $*" >&2
        return 1
    fi
}

need_packages() {
    local package missing=()
    if ! command -v dpkg-query >/dev/null; then
        echo "Not Debian or Ubuntu; assuming that the likes of these are installed: $*" >&2
        return 0
    fi
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq || true
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}
