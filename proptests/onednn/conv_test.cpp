#include "kerncheck/harness/primitives/conv/conv.hpp"

#include "agreement.hpp"

namespace kerncheck::onednn {
namespace {

TEST(OneDnn, AgreesOnConvolution) {
  const auto prepare = [](const Case& test, const Tensors& inputs) {
    return prepare_conv(conv_problem(test), inputs);
  };
  for (const char* layout : {"x", "axb", "aBx8b"}) {
    const auto cases = drawn_cases(conv_primitive(), 200, {{"dtype", "f32"}, {"layout", layout}});
    const int ran = expect_agreement(cases, {"uniform", "integers", "positive"}, prepare);
    RecordProperty(layout, ran);
    EXPECT_GT(ran, 60) << layout;
  }
}

}  // namespace
}  // namespace kerncheck::onednn
