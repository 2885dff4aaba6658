#!/usr/bin/env bash
# Fuzzes the loader and sequences of calls under ASan and UBSan. Arguments go to libFuzzer, as in
# `tests/fuzz/run.sh -max_total_time=600`.
set -euo pipefail
cd "$(dirname "$0")/../.."
source cmake/needs.sh
need "${LIBRARY_PACKAGES[@]}" libcmocka-dev zlib1g-dev clang-22 libclang-rt-22-dev

build=${GAPPYKL_BUILD:-build/fuzz}
cmake -S . -B "$build" --log-level=WARNING -DCMAKE_C_COMPILER=clang-22 -DCMAKE_BUILD_TYPE=Debug -DGAPPYKL_TESTS=ON \
    -DGAPPYKL_CLI=OFF -DGAPPYKL_OPENMP=OFF \
    -DCMAKE_C_FLAGS="-O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
-fno-sanitize-coverage=trace-cmp"
cmake --build "$build" --parallel "$(getconf _NPROCESSORS_ONLN)" --target fuzz_loader fuzz_calls >/dev/null
mkdir -p "$build"/corpus/{loader,calls}
cp tests/unit/saved/*.gkl "$build/corpus/loader"
for name in loader calls; do
    OPENBLAS_NUM_THREADS=1 "$build/tests/fuzz/fuzz_$name" -timeout=60 -verbosity=0 -print_final_stats=1 \
        -len_control=0 -artifact_prefix="$build/" "$@" "$build/corpus/$name"
done
