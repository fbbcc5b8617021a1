cmake_minimum_required(VERSION 3.25)
project(kerncheck VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Proves GPU kernels right, or finds the smallest case where they are wrong")

option(KERNCHECK_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(KERNCHECK_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2" CACHE STRING "Release flags" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(ci/cmake/targets.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(OpenCL REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(rapidcheck REQUIRED)

add_subdirectory(reference)
add_subdirectory(kernels)
add_subdirectory(gpu)
add_subdirectory(harness)
if(KERNCHECK_TESTS)
  enable_testing()
  add_subdirectory(proptests)
endif()
