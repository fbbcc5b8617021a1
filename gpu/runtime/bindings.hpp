#pragma once

// The Khronos C++ bindings, for source files that make many queries. They are slow to compile, so
// no header includes this one.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
