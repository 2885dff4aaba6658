#!/usr/bin/env bash
# Builds gappykl, fills a generated field from C and then with the command, and leaves a picture.
set -euo pipefail
cd "$(dirname "$0")/.."
source cmake/needs.sh
need "${LIBRARY_PACKAGES[@]}" "${COMMAND_PACKAGES[@]}" netcdf-bin

out=$PWD/build/quickstart
cmake -S . -B "$out/build" -DGAPPYKL_CLI=ON -DCMAKE_INSTALL_PREFIX="$out" -DCMAKE_INSTALL_LIBDIR=lib --log-level=WARNING
cmake --build "$out/build" --parallel "$(getconf _NPROCESSORS_ONLN)" >/dev/null
cmake --install "$out/build" >/dev/null

read -ra flags <<<"$(PKG_CONFIG_PATH=$out/lib/pkgconfig pkg-config --define-variable=prefix=build/quickstart --cflags --libs gappykl)"
"${CC:-cc}" -O2 examples/quickstart.c "${flags[@]}" -lm -Wl,-rpath,"$out/lib" -o "$out/quickstart"
cd "$out"
printf '\nFrom C, with examples/quickstart.c:\n'
./quickstart sea.cdl
ncgen -o sea.nc sea.cdl
printf '\ngappykl fill sea.nc filled.nc --plot sea.png\n'
# The command finds its library through /proc, which a chroot may lack.
LD_LIBRARY_PATH=$out/lib bin/gappykl fill sea.nc filled.nc --plot sea.png
printf '\nThe picture is %s, and the command is %s\n' "$out/sea.png" "$out/bin/gappykl"
