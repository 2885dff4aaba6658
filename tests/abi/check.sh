#!/usr/bin/env bash
# Compares the ABI of libgappykl with the baseline. Additions pass and breaks fail. --update rewrites the baseline.
#
# abidw reads a stand-in, so LIBRARY may be stripped and come from any compiler. The stand-in has LIBRARY's soname
# and a variable for each symbol that it exports, typed by the public header, and one for each of the header's enums.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
baseline=$root/tests/abi/libgappykl.abi

update=false
libraries=()
for argument in "$@"; do
    if [ "$argument" = --update ]; then update=true; else libraries+=("$argument"); fi
done
if [ ${#libraries[@]} -ne 1 ] || [ ! -f "${libraries[0]}" ]; then
    echo "usage: $0 [--update] LIBRARY" >&2
    exit 2
fi
library=$(realpath "${libraries[0]}")

source "$root/cmake/needs.sh"
need gcc libc6-dev binutils abigail-tools
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cp "$root/include/gappykl/gappykl.h" .
{
    echo '#include "gappykl.h"'
    # A symbol's version is part of its variable's name, since moving it to another version is a break too.
    nm -D --defined-only --with-symbol-versions "$library" | awk '$2 != "A" {
        split($3, parts, "@"); name = $3; gsub(/[@.]+/, "_", name)
        print "__typeof__(" parts[1] ") *abi_" name ";" }'
    sed -n 's/^typedef enum \(gkl_[a-z0-9_]*\).*/\1_t abi_enum_\1;/p' gappykl.h
} >interface.c
soname=$(objdump -p "$library" | awk '$1 == "SONAME" { print $2 }')
gcc -g -shared -fPIC -nostdlib -Wl,-soname,"${soname:?the library has no soname}" interface.c -o interface.so
abidw --no-architecture --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --type-id-style hash \
    --out-file current.abi interface.so

if $update; then
    cp current.abi "$baseline"
    echo "Wrote $baseline"
    exit
fi

# abidiff can overlook a break in a type that also has a harmless change, such as a new enumerator. So new
# enumerators are left out, and every other change counts.
awk 'NR == FNR { if ($1 == "<enumerator") known[$2]; next } $1 != "<enumerator" || $2 in known' \
    "$baseline" current.abi >compared.abi
if abidiff --harmless --no-default-suppression --no-added-syms "$baseline" compared.abi; then
    echo "The ABI of $soname is compatible with the baseline."
else
    echo "The ABI is broken. Undo the change, or raise GAPPYKL_SOVERSION and run this with --update." >&2
    exit 1
fi
