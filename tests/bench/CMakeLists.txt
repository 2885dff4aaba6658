add_executable(bench_large large.c field.c)
gappykl_settings(bench_large)
target_link_libraries(bench_large PRIVATE gappykl m)

if(GAPPYKL_MPI)
  add_executable(bench_ranks ranks.c field.c)
  gappykl_settings(bench_ranks)
  target_link_libraries(bench_ranks PRIVATE gappykl_mpi m)
endif()
