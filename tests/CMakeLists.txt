find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC unit/support.c)
gappykl_settings(test_support)
target_include_directories(test_support PUBLIC unit ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(test_support PUBLIC _DEFAULT_SOURCE SAVED_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/unit/saved")
target_link_libraries(test_support PUBLIC PkgConfig::CMOCKA Threads::Threads ${LAPACK_LIBRARIES} m)

# The reference LAPACK exits with status 0 at a bad argument, so a test must also say that it ran to the end.
function(suite name source)
  cmake_parse_arguments(PARSE_ARGV 2 suite "EACH_ISA" "LIBRARY" "LINK")
  add_executable(test_${name} ${source})
  gappykl_settings(test_${name})
  target_link_libraries(test_${name} PRIVATE test_support $<IF:$<BOOL:${suite_LIBRARY}>,${suite_LIBRARY},gappykl>
                                             ${suite_LINK})
  set(caps best)
  if(suite_EACH_ISA AND TARGET gappykl_avx2)
    set(caps baseline avx2 avx512)
  endif()
  foreach(cap IN LISTS caps)
    string(REPLACE _best "" test ${name}_${cap})
    add_test(NAME ${test} COMMAND test_${name})
    set_tests_properties(${test} PROPERTIES ENVIRONMENT GAPPYKL_ISA=${cap} TIMEOUT 900
                         PASS_REGULAR_EXPRESSION "ran to the end with 0 failures"
                         FAIL_REGULAR_EXPRESSION "Sanitizer;runtime error" SKIP_REGULAR_EXPRESSION "skipped: ")
  endforeach()
endfunction()

foreach(name ensemble basis fit paper_iteration learn refine properties saved gallery sensors)
  suite(${name} unit/${name}.c EACH_ISA)
endforeach()
suite(threads unit/threads.c)
suite(seam "unit/seam.c;unit/shared_job.c")
suite(abi abi/values.c)

if(GAPPYKL_STATIC)
  suite(spline unit/spline.c EACH_ISA LIBRARY gappykl_static)
  target_include_directories(test_spline PRIVATE ${PROJECT_SOURCE_DIR}/src)
endif()
if(GAPPYKL_STATIC AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  suite(faults unit/faults.c LIBRARY gappykl_static)
  foreach(symbol malloc calloc realloc strdup free dsytrd_ dsterf_ dstein_ dstedc_ dormtr_)
    target_link_options(test_faults PRIVATE LINKER:--wrap=${symbol})
  endforeach()
endif()

pkg_check_modules(NETCDF QUIET IMPORTED_TARGET netcdf)
if(NETCDF_FOUND)
  suite(paper paper/orl.c LINK PkgConfig::NETCDF)
  target_include_directories(test_paper PRIVATE ${PROJECT_SOURCE_DIR}/examples)
endif()

if(GAPPYKL_MPI)
  find_package(MPI REQUIRED COMPONENTS C)
  add_executable(test_mpi mpi/ranks.c unit/shared_job.c)
  gappykl_settings(test_mpi)
  target_link_libraries(test_mpi PRIVATE test_support gappykl_mpi)
  foreach(ranks 1 2 3)
    add_test(NAME mpi_${ranks} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:test_mpi>)
  endforeach()
  add_test(NAME mpi_example COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:example_slabs>)
  # Open MPI: on this machine alone, as any user, with more ranks than cores.
  set(settings OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
               OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
               OMPI_MCA_mpi_yield_when_idle=1)
  set_tests_properties(mpi_1 mpi_2 mpi_3 mpi_example PROPERTIES ENVIRONMENT "${settings}" TIMEOUT 300)
endif()

add_subdirectory(bench)
if(CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
  add_subdirectory(fuzz)
endif()
