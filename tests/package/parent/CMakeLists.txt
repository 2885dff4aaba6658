# A project that embeds gappykl from the folder SOURCE. HOW is add_subdirectory or FetchContent.
cmake_minimum_required(VERSION 4.4)
project(parent C)
enable_testing()

if(HOW STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(gappykl SOURCE_DIR ${SOURCE})
  FetchContent_MakeAvailable(gappykl)
else()
  add_subdirectory(${SOURCE} gappykl)
endif()

foreach(library gappykl gappykl_static)
  add_executable(with_${library} ${SOURCE}/examples/fill.c)
  target_link_libraries(with_${library} PRIVATE gappykl::${library} m)
  add_test(NAME with_${library} COMMAND with_${library})
endforeach()
