#!/usr/bin/env bash
# Installs, links, embeds and packages gappykl as its users do. BUILD_DIR is a built tree with the command and MPI.
# The last step installs the .deb packages on this system and removes them, so it needs root or sudo.
# The examples on the ORL faces run if GAPPYKL_DATA names a folder that holds orl/.
set -euo pipefail
if [ $# -ne 1 ] || [ ! -f "$1/CMakeCache.txt" ]; then
    echo "usage: $0 BUILD_DIR" >&2
    exit 2
fi
build=$(realpath "$1")
root=$(cd "$(dirname "$0")/../.." && pwd)
faces=${GAPPYKL_DATA:+$(realpath "$GAPPYKL_DATA")/orl}
source "$root/cmake/needs.sh"
need "${LIBRARY_PACKAGES[@]}" g++ gfortran ninja-build binutils file dpkg-dev mpi-default-dev mpi-default-bin

cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
version=$(cached CMAKE_PROJECT_VERSION)
lib=$(cached CMAKE_INSTALL_LIBDIR)
work=$(mktemp -d)
prefix=$work/prefix
sudo=()
[ "$(id -u)" -eq 0 ] || sudo=(sudo)
installed=()

clean_up() {
    [ ${#installed[@]} -eq 0 ] || "${sudo[@]}" dpkg --purge "${installed[@]}"
    rm -rf "$work"
}
trap clean_up EXIT
cd "$work"

unset LD_LIBRARY_PATH PKG_CONFIG_PATH DESTDIR CMAKE_BUILD_TYPE
export CMAKE_GENERATOR=Ninja OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
# Open MPI: on this machine alone, as any user, with more ranks than cores.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
    OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_mpi_yield_when_idle=1
strict=(-Wall -Wextra -pedantic -Werror)

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Runs a command, and shows its output only if it fails. The output stays in the file `log`.
quietly() {
    "$@" >log 2>&1 || { cat log >&2 && fail "$*"; }
}

# prints PATTERN COMMAND...
prints() {
    quietly "${@:2}"
    grep -Eq -- "$1" log || { cat log >&2 && fail "${*:2} did not print $1"; }
}

# never_prints PATTERN COMMAND...
never_prints() {
    quietly "${@:2}"
    ! grep -E -- "$1" log >&2 || fail "${*:2} printed $1"
}

# same WHAT EXPECTED FOUND
same() {
    diff <(echo "$2") <(echo "$3") >&2 || fail "$1"
}

files_in() { find "$1" ! -type d -printf '%P\n' | sort; }

# compile COMPILER EXAMPLE PROGRAM PKG_CONFIG_ARGUMENT...; COMPILER may carry flags.
compile() {
    local compiler flags
    read -ra compiler <<<"$1"
    quietly pkg-config --cflags --libs "${@:4}"
    read -ra flags <log
    quietly "${compiler[@]}" "$root/examples/$2" "${flags[@]}" -lm -o "$3"
}

check_prefix() {
    quietly cmake --install "$build" --prefix "$prefix"
    same "the installed files" "$(printf '%s\n' bin/gappykl include/gappykl/gappykl{,_mpi}.h \
        "$lib"/libgappykl.a "$lib"/libgappykl{,_mpi}.so{,.1,."$version"} "$lib"/pkgconfig/gappykl{,_mpi}.pc \
        "$lib"/cmake/gappykl/gappykl{Config,ConfigVersion,Targets,MpiTargets}.cmake \
        share/doc/gappykl/LICENSE share/man/man1/gappykl.1 | sort)" "$(files_in "$prefix" | grep -v Targets-)"
    ! grep -rIF -e "$build" -e "$root" "$prefix" || fail "installed files name the source or the build"
    if [ "$(cached CMAKE_INSTALL_PREFIX)" != /usr ]; then
        prints "libgappykl.so.1 => $prefix/" ldd "$prefix/bin/gappykl"
        prints "libgappykl.so.1 => $prefix/" ldd "$prefix/$lib/libgappykl_mpi.so"
        prints "$version" "$prefix/bin/gappykl" --version
    fi
}

check_destdir() {
    DESTDIR=$work/stage quietly cmake --install "$build" --prefix "$work/final"
    [ ! -e final ] || fail "the install wrote outside DESTDIR"
    same "the staged files" "$(files_in "$prefix" | sed "s|^|${work#/}/final/|")" "$(files_in stage)"
    prints "^prefix=$work/final$" cat "stage$work/final/$lib/pkgconfig/gappykl.pc"
    ! grep -rF "$work/stage" stage || fail "installed files name DESTDIR"
}

# As a distribution configures it, and with no build step before the install.
check_distribution() {
    quietly cmake -S "$root" -B distribution -DCMAKE_BUILD_TYPE=Debug -DCMAKE_INSTALL_PREFIX=/usr \
        -DGAPPYKL_STATIC=OFF -DGAPPYKL_OPENMP=OFF -DGAPPYKL_CLI=ON
    DESTDIR=$work/root quietly cmake --install distribution
    local folder
    folder=usr/lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)
    never_prints 'RPATH|RUNPATH|libg?omp' objdump -p "root/$folder/libgappykl.so.1" root/usr/bin/gappykl
    never_prints '\.a$' files_in root
    prints '^prefix=/usr$' cat "root/$folder/pkgconfig/gappykl.pc"
    LD_LIBRARY_PATH=root/$folder prints "$version" root/usr/bin/gappykl --version
}

check_headers() {
    local flags=("${strict[@]}" -I"$prefix/include" -fsyntax-only)
    echo '#include <gappykl/gappykl.h>' >alone.c
    quietly cc -std=c99 "${flags[@]}" alone.c
    quietly c++ -x c++ -std=c++11 "${flags[@]}" alone.c
    quietly c++ -x c++ -std=c++23 "${flags[@]}" alone.c
    echo '#include <gappykl/gappykl_mpi.h>' >alone.c
    quietly mpicc -std=c99 "${flags[@]}" alone.c
}

check_symbols() {
    local name
    for name in gappykl gappykl_mpi; do
        prints "SONAME +lib$name.so.1$" objdump -p "$prefix/$lib/lib$name.so"
        same "lib$name exports the gkl_ functions of its header and nothing else" \
            "$(sed -n 's/^GKL_API[^(]*\(gkl_[a-z0-9_]*\)(.*/\1/p' "$prefix/include/gappykl/$name.h" | sort)" \
            "$(nm -D --defined-only "$prefix/$lib/lib$name.so" | awk '$2 != "A" { print $3 }' | cut -d@ -f1 | sort)"
    done
    never_prints 'libmpi' ldd "$prefix/$lib/libgappykl.so"
    never_prints ' P?MPI_' nm -D "$prefix/$lib/libgappykl.so"
    same "the static library's names start with gk_ or gkl_" "" \
        "$(nm -g --defined-only "$prefix/$lib/libgappykl.a" | awk 'NF == 3 && $3 !~ /^(gkl?_|_)/')"
}

check_pkg_config() {
    local -x PKG_CONFIG_PATH=$prefix/$lib/pkgconfig
    quietly pkg-config --exact-version="$version" gappykl
    compile "cc -std=c23 ${strict[*]}" fill.c shared gappykl
    prints 'NEEDED +libgappykl.so.1' objdump -p shared
    LD_LIBRARY_PATH=$prefix/$lib quietly ./shared
    compile "cc -static" fill.c static --static gappykl
    never_prints NEEDED objdump -p static
    quietly ./static
    compile mpicc slabs.c slabs gappykl_mpi
    LD_LIBRARY_PATH=$prefix/$lib prints '^rank 1 filled' timeout 300 mpiexec -n 2 ./slabs
}

# The prefix is moved first, since the CMake package must not depend on its place.
check_cmake_package() {
    mv "$prefix" moved
    quietly cmake -S "$root/examples" -B examples -DCMAKE_PREFIX_PATH="$work/moved" -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_{C,CXX}_FLAGS="${strict[*]}" -DCMAKE_Fortran_FLAGS="-std=f2008 ${strict[*]}"
    quietly cmake --build examples
    prints "libgappykl.so.1 => $work/moved/" ldd examples/fill
    never_prints libgappykl ldd examples/fill_static
    local name
    for name in fill fill_static fill_cpp fill_fortran quickstart; do
        quietly "examples/$name"
    done
    prints '^rank 1 filled' timeout 300 mpiexec -n 2 examples/slabs
    if [ -n "$faces" ]; then
        prints '^ 200( +[0-9]+\.[0-9]+){5}$' examples/paper "$faces"
        prints '^clear +nearest label right: +(8[5-9]|9[0-9]|100)%' examples/recognize "$faces"
        prints '^100 sensors: error [12][0-9]\.[0-9] grey levels' examples/sensors "$faces"
    else
        echo "   skipped paper, recognize and sensors: GAPPYKL_DATA is not set"
    fi
    quietly cmake -S "$root/examples" -B no_mpi -DCMAKE_PREFIX_PATH="$work/moved" -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON
    mv moved "$prefix"
}

check_embedding() {
    local how
    for how in add_subdirectory FetchContent; do
        quietly cmake -S "$root/tests/package/parent" -B $how -DHOW=$how -DSOURCE="$root" -DCMAKE_BUILD_TYPE=Debug
        quietly cmake --build $how
        prints '^100% tests passed out of 2$' ctest --test-dir $how
        same "$how builds the parent's programs alone" $'with_gappykl\nwith_gappykl_static' \
            "$(find $how -name CMakeFiles -prune -o -type f -executable ! -name 'libgappykl.so*' -printf '%P\n' | sort)"
        quietly cmake --install $how --prefix "$work/parent"
        [ ! -e parent ] || fail "$how adds files to the parent's install"
    done
}

on_system() { find /usr /etc /var/lib/dpkg -xdev -ipath '*gappykl*' 2>/dev/null | sort || true; }

check_debs() {
    local packages=(libgappykl1 libgappykl-dev gappykl libgappykl-mpi) debs=() package before
    ! dpkg-query -W -f '${Status}\n' "${packages[@]}" 2>/dev/null | grep 'ok installed' ||
        fail "gappykl's packages are already installed, and this test would remove them"
    quietly cpack --config "$build/CPackConfig.cmake" -B "$work/debs"
    for package in "${packages[@]}"; do
        debs+=("debs/${package}_${version}_$(dpkg --print-architecture).deb")
    done
    prints 'lib(open)?blas' dpkg-deb -f "${debs[0]}" Depends
    prints libnetcdf dpkg-deb -f "${debs[2]}" Depends
    for package in "${debs[@]::3}"; do
        never_prints mpi dpkg-deb -f "$package" Depends
    done

    before=$(on_system)
    installed=("${packages[@]}")
    quietly "${sudo[@]}" dpkg --install "${debs[@]}"
    prints 'libgappykl.so.1 .*=> (/usr)?/lib/' /sbin/ldconfig -p
    prints 'libgappykl.so.1 => (/usr)?/(bin/\.\./)?lib/' ldd /usr/bin/gappykl
    printf '%s\n' a,b,c 1,2,3 2,4,6 3,6,9 4,,12 5,10,15 6,12,18 7,14,21 8,16,24 9,18,27 10,20,30 >gappy.csv
    quietly /usr/bin/gappykl fill gappy.csv filled.csv
    prints '^4,(8|8\.0[0-9]*|7\.9[0-9]*),12$' cat filled.csv
    compile cc fill.c from_debs gappykl
    quietly ./from_debs
    compile mpicc slabs.c slabs_from_debs gappykl_mpi
    prints '^rank 1 filled' timeout 300 mpiexec -n 2 ./slabs_from_debs
    quietly cmake -S "$root/examples" -B system
    quietly cmake --build system --target example_fill example_fill_static
    quietly system/fill
    quietly system/fill_static

    quietly "${sudo[@]}" dpkg --purge "${packages[@]}"
    same "removing the packages leaves nothing" "$before" "$(on_system)"
    never_prints '(/usr)?/lib/(.*-gnu/)?libgappykl' /sbin/ldconfig -p
    installed=()
}

for check in prefix destdir headers symbols pkg_config cmake_package embedding distribution debs; do
    echo "-- ${check//_/ }"
    "check_$check"
done
echo "The packaging checks passed."
