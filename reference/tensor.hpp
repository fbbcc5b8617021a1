#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "kerncheck/reference/spec/layout.hpp"

namespace kerncheck {

/// Consecutive positions, offsets or bytes.
struct Stretch {
  int64_t first = 0;
  int64_t count = 0;

  int64_t end() const { return first + count; }
};

/// Logical values in row-major order, held in their data type, so that every bit is kept.
class Tensor {
 public:
  Tensor() = default;
  /// All zeros.
  Tensor(DType type, Shape shape);
  /// Rounds `values` to the type.
  Tensor(DType type, Shape shape, const std::vector<double>& values);
  /// All zeros, and holds only its first and last rows: about kSampleSize elements of each.
  static Tensor sampled(DType type, Shape shape);
  static constexpr int64_t kSampleSize = 1 << 14;

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return std::ssize(bytes_) / info(dtype_).size + left_out_; }
  /// The positions that can be written, whose values `bytes` holds. All others read as zero.
  std::vector<Stretch> held() const;
  bool is_sampled() const { return left_out_ > 0; }
  std::span<std::byte> bytes() { return bytes_; }
  std::span<const std::byte> bytes() const { return bytes_; }

  double operator[](int64_t position) const;
  /// Consecutive values from a row-major position: much faster than one at a time.
  void read(int64_t first, std::span<double> out) const;
  void write(int64_t first, std::span<const double> values);
  std::vector<double> values() const;

  bool operator==(const Tensor&) const = default;

 private:
  DType dtype_ = DType::f32;
  Shape shape_;
  std::vector<std::byte> bytes_;
  int64_t left_out_ = 0;  // From the middle.
};

/// The value at a row-major position of `shape`, to which the tensor's sizes of 1 are stretched.
double broadcast_value(const Tensor& tensor, const Shape& shape, int64_t position);

/// By operand name.
using Tensors = std::map<std::string, Tensor, std::less<>>;

/// Writes the tensor, and zeros in its padded lanes, to a buffer. Gaps are left as they are, and so
/// is all that a sampled tensor does not hold.
void pack(const Tensor& tensor, const Layout& layout, std::byte* buffer);
Tensor unpack(const TensorSpec& spec, const std::byte* buffer);
/// Reads the elements that the tensor holds.
void unpack(const Layout& layout, const std::byte* buffer, Tensor& tensor);

/// Calls `visit(offset, count)` for runs of adjacent offsets of the elements that the tensor holds.
void for_each_held_run(const Tensor& tensor, const Layout& layout,
                       const std::function<void(int64_t, int64_t)>& visit);

/// Calls `visit(offset, count)` for runs of adjacent offsets that together are the elements.
void for_each_element_run(const TensorSpec& spec,
                          const std::function<void(int64_t, int64_t)>& visit);
/// Calls `visit(offset)` for each lane that blocking adds to `shape`.
void for_each_padded_lane(const Shape& shape, const Layout& layout,
                          const std::function<void(int64_t)>& visit);

}  // namespace kerncheck
