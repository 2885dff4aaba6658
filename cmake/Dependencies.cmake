# BLAS with CBLAS, LAPACK, and perhaps OpenMP and the command's libraries.
set(BLA_SIZEOF_INTEGER 4)
if(NOT BLA_VENDOR AND NOT DEFINED ENV{BLA_VENDOR} AND EXISTS /etc/debian_version)
  set(BLA_VENDOR Generic) # follows Debian's alternatives, so that users can switch BLAS later
endif()
find_package(LAPACK REQUIRED)
list(REMOVE_DUPLICATES LAPACK_LIBRARIES)
set(GAPPYKL_LIBRARIES ${LAPACK_LINKER_FLAGS} ${LAPACK_LIBRARIES})

find_path(GAPPYKL_CBLAS_INCLUDE cblas.h PATH_SUFFIXES openblas flexiblas blis cblas REQUIRED)
find_library(GAPPYKL_CBLAS_LIBRARY cblas) # where CBLAS is a library of its own
if(GAPPYKL_CBLAS_LIBRARY)
  list(PREPEND GAPPYKL_LIBRARIES ${GAPPYKL_CBLAS_LIBRARY})
endif()
list(APPEND GAPPYKL_LIBRARIES m)

# FindBLAS checks neither that there is a CBLAS nor how wide its integers are.
try_compile(GAPPYKL_HAVE_CBLAS SOURCE_FROM_CONTENT cblas.c [[
#include <cblas.h>
double cblas_ddot(int, const double *, int, const double *, int);
int main() { double x = 0; return (int)cblas_ddot(1, &x, 1, &x, 1); }
]] NO_CACHE CMAKE_FLAGS -DINCLUDE_DIRECTORIES=${GAPPYKL_CBLAS_INCLUDE} LINK_LIBRARIES ${GAPPYKL_LIBRARIES})
if(NOT GAPPYKL_HAVE_CBLAS)
  message(FATAL_ERROR "gappykl needs a CBLAS with 32-bit integers; ${GAPPYKL_LIBRARIES} has none")
endif()

if(GAPPYKL_OPENMP)
  find_package(OpenMP COMPONENTS C)
endif()
if(GAPPYKL_OPENMP AND OpenMP_C_FOUND)
  foreach(name IN LISTS OpenMP_C_LIB_NAMES)
    # By name if the compiler finds it unaided, so that the installed package outlives the compiler's version.
    if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND name MATCHES "^(gomp|pthread)$")
      list(APPEND GAPPYKL_OPENMP_LIBRARIES ${name})
    else()
      list(APPEND GAPPYKL_OPENMP_LIBRARIES ${OpenMP_${name}_LIBRARY})
    endif()
  endforeach()
  list(APPEND GAPPYKL_LIBRARIES ${GAPPYKL_OPENMP_LIBRARIES})
  separate_arguments(GAPPYKL_OPENMP_FLAGS NATIVE_COMMAND "${OpenMP_C_FLAGS}")
endif()

if(GAPPYKL_CLI)
  find_package(PkgConfig QUIET)
  if(PkgConfig_FOUND)
    pkg_check_modules(GAPPYKL_TOOL QUIET IMPORTED_TARGET netcdf jansson>=2.13 cairo libpng libjpeg libexif)
  endif()
  find_path(GAPPYKL_CSV_INCLUDE csv.h)
  find_library(GAPPYKL_CSV_LIBRARY csv)
  set(lacking "The command needs pkg-config, netCDF-C, jansson, cairo, libpng, libjpeg, libexif and libcsv")
  if(GAPPYKL_TOOL_FOUND AND GAPPYKL_CSV_INCLUDE AND GAPPYKL_CSV_LIBRARY)
    set(GAPPYKL_HAVE_CLI ON)
  elseif(GAPPYKL_CLI STREQUAL "AUTO")
    message(STATUS "${lacking}; building the library alone")
  else()
    message(FATAL_ERROR "${lacking}")
  endif()
endif()
