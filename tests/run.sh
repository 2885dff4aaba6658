#!/usr/bin/env bash
# Builds gappykl and runs the C tests. Arguments go to CMake. Tests on public data are skipped unless
# GAPPYKL_DATA names its folder; see docs/developing.md.
set -euo pipefail
cd "$(dirname "$0")/.."
source cmake/needs.sh
need "${LIBRARY_PACKAGES[@]}" "${COMMAND_PACKAGES[@]}" libcmocka-dev

build=${GAPPYKL_BUILD:-build/tests}
cmake -S . -B "$build" -DGAPPYKL_TESTS=ON --log-level=WARNING "$@"
cmake --build "$build" --parallel "$(getconf _NPROCESSORS_ONLN)" >/dev/null
ctest --test-dir "$build" --output-on-failure --no-tests=error
