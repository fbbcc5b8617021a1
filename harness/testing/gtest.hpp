#pragma once

// All in the header, so that it works with whichever GoogleTest a project has.
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

#include "kerncheck/harness/manifest/manifest_subject.hpp"
#include "kerncheck/harness/testing/test_run.hpp"

/// A GoogleTest case that replays its corpus, fuzzes, shrinks and saves:
///
///   KERNCHECK_TEST(Blas, Gemm, claims, callable);
///   KERNCHECK_TEST(Blas, Gemm, claims, callable, {.cases = 5000});
///   KERNCHECK_TEST(Kernels, Pool, kerncheck::manifest_subject("pool.toml"));
#define KERNCHECK_TEST(suite, name, ...)                                         \
  TEST(suite, name) {                                                            \
    ::kerncheck::gtest::expect_pass(::kerncheck::run_test(                       \
        #suite "." #name, ::kerncheck::gtest::worker_arguments(), __VA_ARGS__)); \
  }                                                                              \
  static_assert(true)

namespace kerncheck::gtest {

/// What makes this program run the current test alone.
inline Names worker_arguments() {
  // GoogleTest has read these already. In a worker they would shard away its one test.
  for (const char* sharding : {"GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX"}) unsetenv(sharding);
  const ::testing::TestInfo& test = *::testing::UnitTest::GetInstance()->current_test_info();
  Names arguments = {fmt::format("--gtest_filter={}.{}", test.test_suite_name(), test.name())};
  if (arguments[0].find("DISABLED_") != std::string::npos) {
    arguments.emplace_back("--gtest_also_run_disabled_tests");
  }
  return arguments;
}

/// A run that tested nothing fails too.
inline void expect_pass(const TestReport& report) {
  if (report.status == Status::passed) {
    std::fputs(report.text.c_str(), stdout);
  } else {
    ADD_FAILURE() << report.text;
  }
}

}  // namespace kerncheck::gtest
