# Built when the C flags hold -fsanitize=fuzzer-no-link; see run.sh.
find_package(ZLIB REQUIRED)
foreach(name loader calls)
  add_executable(fuzz_${name} ${name}.c exercise.c)
  gappykl_settings(fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE gappykl_static ZLIB::ZLIB m)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
