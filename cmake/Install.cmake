# Install rules, in the components runtime, development, tool and mpi.
include(CMakePackageConfigHelpers)

if(SKBUILD) # a wheel holds the library beside the Python package, and no links
  install(FILES $<TARGET_FILE:gappykl> DESTINATION gappykl RENAME libgappykl.so.${GAPPYKL_SOVERSION}
          COMPONENT python)
  return()
endif()

# So that `cmake --install` needs no build step before it.
foreach(target gappykl gappykl_static gappykl_cli gappykl_mpi)
  if(TARGET ${target})
    install(CODE "
      if(NOT EXISTS \"$<TARGET_FILE:${target}>\")
        execute_process(COMMAND \"${CMAKE_COMMAND}\" --build \"${CMAKE_BINARY_DIR}\" --target ${target}
                                --config \"$<CONFIG>\" --parallel 4 COMMAND_ERROR_IS_FATAL ANY)
      endif()" ALL_COMPONENTS)
  endif()
endforeach()

# Outside the system's folders, programs find the library relative to themselves.
function(gappykl_find_beside target folder)
  if(NOT CMAKE_INSTALL_FULL_LIBDIR IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    file(RELATIVE_PATH way ${folder} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${way}")
  endif()
endfunction()

install(TARGETS ${GAPPYKL_TARGETS} EXPORT gappykl
        LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
        ARCHIVE COMPONENT development)
install(FILES include/gappykl/gappykl.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gappykl COMPONENT development)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT runtime)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/gappykl)
install(EXPORT gappykl NAMESPACE gappykl:: FILE gappyklTargets.cmake DESTINATION ${package} COMPONENT development)
write_basic_package_version_file(gappyklConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/gappyklConfig.cmake ${PROJECT_BINARY_DIR}/gappyklConfigVersion.cmake DESTINATION ${package}
        COMPONENT development)

# The .pc files are written when installing, since `cmake --install --prefix` can move the prefix.
function(gappykl_pkgconfig name component)
  foreach(kind LIBDIR INCLUDEDIR)
    set(${kind} "\${prefix}")
    cmake_path(APPEND ${kind} "${CMAKE_INSTALL_${kind}}")
  endforeach()
  set(PREFIX "@PREFIX@")
  configure_file(pkgconfig/${name}.pc.in ${name}.pc.in @ONLY)
  install(CODE "
    get_filename_component(PREFIX \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
    configure_file(\"${PROJECT_BINARY_DIR}/${name}.pc.in\" \"${PROJECT_BINARY_DIR}/${name}.pc\" @ONLY)"
    COMPONENT ${component})
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT ${component})
endfunction()

# Where BLAS and LAPACK have .pc files, those know what else a static link needs.
find_package(PkgConfig QUIET)
set(blas_packages "")
if(LAPACK_LIBRARIES MATCHES "libopenblas\\.")
  set(blas_packages openblas)
elseif(BLA_VENDOR STREQUAL "Generic")
  set(blas_packages lapack blas)
endif()
if(PkgConfig_FOUND AND blas_packages)
  pkg_check_modules(GAPPYKL_BLAS QUIET ${blas_packages})
endif()
foreach(library IN LISTS GAPPYKL_LIBRARIES)
  cmake_path(GET library PARENT_PATH folder)
  string(REGEX REPLACE "^.*/lib([^/]+)\\.(so|a|dylib)[.0-9]*$" "\\1" flag "${library}")
  if(NOT flag MATCHES "^-")
    string(PREPEND flag -l)
  endif()
  if(folder AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    string(APPEND PRIVATE_LIBRARIES " -L${folder}")
  endif()
  string(APPEND PRIVATE_LIBRARIES " ${flag}")
endforeach()
if(blas_packages AND GAPPYKL_BLAS_FOUND)
  list(JOIN blas_packages " " PRIVATE_PACKAGES)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "86|AMD64|amd64") # which libgfortran.a needs, and they leave out
    string(APPEND PRIVATE_LIBRARIES " -lgfortran -lquadmath -lm")
  endif()
  # The Fortran compiler may be of another release, with a folder of its own. -Wl puts that after the C compiler's.
  execute_process(COMMAND gfortran -print-file-name=libgfortran.a OUTPUT_VARIABLE fortran ERROR_QUIET)
  cmake_path(GET fortran PARENT_PATH folder)
  if(folder AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    string(APPEND PRIVATE_LIBRARIES " -Wl,-L${folder}")
  endif()
  # libgfortran.a refers to these weakly, and a static program that lacks them crashes as it exits.
  string(APPEND PRIVATE_LIBRARIES " -Wl")
  foreach(name key_create key_delete getspecific setspecific mutex_init mutex_destroy mutex_lock mutex_trylock
               mutex_unlock)
    string(APPEND PRIVATE_LIBRARIES ",-u,pthread_${name}")
  endforeach()
endif()
gappykl_pkgconfig(gappykl development)

if(GAPPYKL_HAVE_CLI)
  gappykl_find_beside(gappykl_cli ${CMAKE_INSTALL_FULL_BINDIR})
  install(TARGETS gappykl_cli RUNTIME COMPONENT tool)
  install(FILES docs/gappykl.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT tool)
endif()

if(GAPPYKL_MPI)
  gappykl_find_beside(gappykl_mpi ${CMAKE_INSTALL_FULL_LIBDIR})
  install(TARGETS gappykl_mpi EXPORT gappykl_mpi LIBRARY COMPONENT mpi)
  install(EXPORT gappykl_mpi NAMESPACE gappykl:: FILE gappyklMpiTargets.cmake DESTINATION ${package} COMPONENT mpi)
  install(FILES include/gappykl/gappykl_mpi.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gappykl COMPONENT mpi)
  gappykl_pkgconfig(gappykl_mpi mpi)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Packages.cmake)
endif()
