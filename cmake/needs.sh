# shellcheck shell=bash
# Sourced by the scripts that build the project. `need PACKAGE...` installs those that are missing on Debian or
# Ubuntu, and elsewhere names them.

LIBRARY_PACKAGES=(gcc libc6-dev make cmake pkg-config libopenblas-dev liblapack-dev)
COMMAND_PACKAGES=(libnetcdf-dev libcsv-dev libjansson-dev libcairo2-dev libpng-dev libjpeg-dev libexif-dev
    fonts-dejavu-core)
export LIBRARY_PACKAGES COMMAND_PACKAGES

need() {
    if ! command -v apt-get >/dev/null; then
        echo "This needs your system's packages for: $*"
        return
    fi
    local missing=() package sudo=()
    for package in "$@"; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing the missing packages: ${missing[*]}"
    [ "$(id -u)" -eq 0 ] || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}
