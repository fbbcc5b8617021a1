// CLBlast's GEMM under any tuning parameters that its own tuners may choose.
#include <kerncheck/harness/testing/gtest.hpp>
// After kerncheck's header, which sets the OpenCL version.
#include <clblast.h>

#include <unordered_map>

namespace {

using kerncheck::DeviceCall;

const std::string kProblems = R"(
[domain]
m = "1..150"
n = "1..150"
k = "1..150"
alpha = "-2.0..2.0"
beta = "-2.0..2.0"
a = { layout = ["row", "col"], gap = "0..5", offset = "0..8" }
b = { layout = ["row", "col"], gap = "0..5", offset = "0..8" }
c = { layout = ["row", "col"], gap = "0..5", offset = "0..8" }
)";

const std::string kDirectKernel = R"(
primitive = "gemm"
require = [
  "WGD % KWID == 0",
  "WGD % (MDIMCD * VWMD) == 0 && WGD % (NDIMCD * VWND) == 0",
  "WGD % (MDIMAD * VWMD) == 0 && WGD % (NDIMBD * VWND) == 0",
  "WGD % (MDIMCD * NDIMCD / MDIMAD) == 0 && WGD % (MDIMCD * NDIMCD / NDIMBD) == 0",
]
[knobs]
WGD = [8, 16, 32, 64]
MDIMCD = [8, 16, 32]
NDIMCD = [8, 16, 32]
MDIMAD = [8, 16, 32]
NDIMBD = [8, 16, 32]
KWID = [2, 8, 16]
VWMD = [1, 2, 4, 8]
VWND = [1, 2, 4, 8]
PADA = [0, 1]
PADB = [0, 1]
)";

// GEMMK picks one of two kernels. The second keeps its tiles in registers, and has fewer knobs.
const std::string kIndirectKernel = R"(
primitive = "gemm"
require = [
  "MWG % (MDIMC * VWM) == 0 && NWG % (NDIMC * VWN) == 0",
  "MWG % (MDIMA * VWM) == 0 && NWG % (NDIMB * VWN) == 0",
  "GEMMK == 1 || KWG % (MDIMC * NDIMC / MDIMA) == 0 && KWG % (MDIMC * NDIMC / NDIMB) == 0",
  "GEMMK == 0 || KREG % VWN == 0 && MDIMA == MDIMC && NDIMB == NDIMC",
]
[knobs]
MWG = [16, 32, 64]
NWG = [16, 32, 64]
VWM = [1, 2, 4, 8]
VWN = [1, 2, 4, 8]
)";
const std::string kLocalTiles = R"(
GEMMK = 0
KREG = 1
KWG = [16, 32]
KWI = 2
MDIMC = [8, 16, 32]
NDIMC = [8, 16, 32]
MDIMA = [8, 16, 32]
NDIMB = [8, 16, 32]
STRM = [0, 1]
STRN = [0, 1]
SA = [0, 1]
SB = [0, 1]
)";
const std::string kRegisterTiles = R"(
GEMMK = 1
KREG = [1, 2, 4, 8, 16]
KWG = 1
KWI = 1
MDIMC = [4, 8, 16]
NDIMC = [4, 8, 16]
MDIMA = [4, 8, 16]
NDIMB = [4, 8, 16]
STRM = 0
STRN = 0
SA = 0
SB = 0
)";

void check(clblast::StatusCode status) {
  kerncheck::require<std::runtime_error>(status == clblast::StatusCode::kSuccess,
                                         "CLBlast returned {}", static_cast<int>(status));
}

void tune(const DeviceCall& call) {
  const bool is_direct = call.test.knobs.contains("WGD");
  std::unordered_map<std::string, size_t> parameters;
  for (const auto& [name, value] : call.test.knobs) parameters[name] = call.knob(name);
  check(clblast::OverrideParameters(call.device, is_direct ? "XgemmDirect" : "Xgemm",
                                    clblast::Precision::kSingle, parameters));
  check(clblast::OverrideParameters(call.device, "GemmRoutine", clblast::Precision::kSingle,
                                    {{"XGEMM_MIN_INDIRECT_SIZE", is_direct ? 4096 : 0}}));
}

void gemm(const DeviceCall& call) {
  tune(call);
  const kerncheck::Case& test = call.test;
  const auto is_column_major = [&](const std::string& x) {
    return test.text(x + ".layout") == "col";
  };
  const auto transpose = [&](const char* x) {
    return is_column_major(x) == is_column_major("c") ? clblast::Transpose::kNo
                                                      : clblast::Transpose::kYes;
  };
  const auto offset = [&](const char* x) { return call.spec(x).layout.offset; };
  const auto leading = [&](const char* x) {
    return call.spec(x).layout.stride(is_column_major(x) ? 2 : 1);
  };
  cl_command_queue queue = call.queue;
  check(clblast::Gemm(
      is_column_major("c") ? clblast::Layout::kColMajor : clblast::Layout::kRowMajor,
      transpose("a"), transpose("b"), test.integer("m"), test.integer("n"), test.integer("k"),
      static_cast<float>(test.real("alpha")), call.buffer("a"), offset("a"), leading("a"),
      call.buffer("b"), offset("b"), leading("b"), static_cast<float>(test.real("beta")),
      call.buffer("c"), offset("c"), leading("c"), &queue, call.event));
}

KERNCHECK_TEST(CLBlast, Direct, kDirectKernel + kProblems, gemm);
KERNCHECK_TEST(CLBlast, LocalTiles, kIndirectKernel + kLocalTiles + kProblems, gemm);
KERNCHECK_TEST(CLBlast, RegisterTiles, kIndirectKernel + kRegisterTiles + kProblems, gemm);

}  // namespace
