#include <cstring>
#include <kerncheck/harness/testing/gtest.hpp>

namespace {

void copy(const kerncheck::HostCall& call) {
  std::memcpy(call.data("dst"), call.data("src"), call.spec("src").bytes());
}

KERNCHECK_TEST(Outside, Copy, "primitive = 'reorder'", copy, {.cases = 50});

}  // namespace
