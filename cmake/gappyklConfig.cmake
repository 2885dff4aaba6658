# Provides gappykl::gappykl and, if it was built, gappykl::gappykl_static.
# COMPONENTS mpi adds gappykl::gappykl_mpi.
include(${CMAKE_CURRENT_LIST_DIR}/gappyklTargets.cmake)

foreach(gappykl_component IN LISTS gappykl_FIND_COMPONENTS)
  if(gappykl_component STREQUAL "mpi" AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/gappyklMpiTargets.cmake)
    include(CMakeFindDependencyMacro)
    find_dependency(MPI COMPONENTS C)
    include(${CMAKE_CURRENT_LIST_DIR}/gappyklMpiTargets.cmake)
    set(gappykl_mpi_FOUND TRUE)
  elseif(gappykl_FIND_REQUIRED_${gappykl_component})
    set(gappykl_FOUND FALSE)
    set(gappykl_NOT_FOUND_MESSAGE "gappykl was installed without the component ${gappykl_component}")
  endif()
endforeach()
