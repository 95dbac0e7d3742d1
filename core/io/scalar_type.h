#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>

namespace pcqa::io {

struct ScalarType {
  enum Kind : std::uint8_t { kSigned, kUnsigned, kFloat };

  Kind kind;
  std::uint8_t bytes;  // 1, 2, 4 or 8. A float has at least 2.

  bool operator==(const ScalarType&) const = default;

  bool is_valid() const {
    return std::has_single_bit(bytes) && bytes <= 8 && (kind != kFloat || bytes > 1);
  }
  std::string get_name() const;
};

inline constexpr ScalarType kUint8{ScalarType::kUnsigned, 1};
inline constexpr ScalarType kUint16{ScalarType::kUnsigned, 2};
inline constexpr ScalarType kInt32{ScalarType::kSigned, 4};
inline constexpr ScalarType kFloat64{ScalarType::kFloat, 8};
inline constexpr ScalarType kUint32{ScalarType::kUnsigned, 4};
inline constexpr ScalarType kFloat32{ScalarType::kFloat, 4};

// `value` must be within the range of int64.
inline bool is_integer(double value) {
  return value == static_cast<double>(static_cast<std::int64_t>(value));
}

template <typename T, std::endian kOrder = std::endian::little>
T load_scalar(const char* from) {
  std::array<char, sizeof(T)> bytes;
  std::memcpy(bytes.data(), from, sizeof(T));
  if constexpr (kOrder != std::endian::native) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

// Binary scalars that lie `stride` bytes apart.
struct StridedScalars {
  const char* first;
  std::ptrdiff_t stride;
  ScalarType type;
  std::endian order = std::endian::little;

  const char* get_address(std::size_t index) const {
    return first + static_cast<std::ptrdiff_t>(index) * stride;
  }
  double read_one(std::size_t index) const;

  // Fills `values`, starting from the scalar at `index`.
  void read(std::size_t index, std::span<double> values) const;
  void read(std::size_t index, std::span<float> values) const;
};

}  // namespace pcqa::io
