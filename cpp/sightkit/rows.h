// The vocabulary that every layer shares: index types, Eigen aliases, and a view of a matrix whose
// element type is known only at run time.
//
// The bindings are compiled once and the algorithms once per instruction set, so no header that the
// bindings include may depend on the vector width.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <stdexcept>
#include <type_traits>

namespace sightkit {

using Index = std::int64_t;

template <class T>
using Array = Eigen::Array<T, Eigen::Dynamic, 1>;
template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using MatrixView = Eigen::Map<const Matrix<T>>;

template <class T>
inline constexpr T kInfinity = std::numeric_limits<T>::infinity();

template <class T>
auto as_array(T* data, Index size) {
  using Plain = Array<std::remove_const_t<T>>;
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Plain, Plain>>(data, size);
}

// For `unaryExpr`. Eigen's own root is approximate in its fast mode, and otherwise not vectorised.
inline constexpr auto kRoot = [](auto value) { return std::sqrt(value); };

constexpr Index divide_up(Index value, Index unit) { return (value + unit - 1) / unit; }
constexpr Index round_up(Index value, Index unit) { return divide_up(value, unit) * unit; }

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// In order of widening: each holds every value of those before it.
enum class Element { uint8, float32, float64 };

template <class T>
inline constexpr Element kElementOf = std::is_same_v<T, std::uint8_t> ? Element::uint8
                                      : std::is_same_v<T, float>      ? Element::float32
                                                                      : Element::float64;

// Calls `function` with a zero of the C++ type that `element` names.
template <class Function>
decltype(auto) with_type(Element element, Function&& function) {
  if (element == Element::uint8) return function(std::uint8_t{});
  if (element == Element::float32) return function(float{});
  return function(double{});
}

// Rows of equal width, or a selection of them. Owns neither the values nor the selection.
class Rows {
 public:
  Rows() = default;

  template <class T>
  Rows(const T* data, Index count, Index width)
      : data_(reinterpret_cast<const std::byte*>(data)),
        count_(count),
        width_(width),
        stride_(width * Index{sizeof(T)}),
        element_(kElementOf<T>) {}

  template <class T>
  Rows(const Matrix<T>& matrix) : Rows(matrix.data(), matrix.rows(), matrix.cols()) {}

  Index count() const { return count_; }
  Index width() const { return width_; }
  Index element_bytes() const {
    return element_ == Element::uint8 ? 1 : element_ == Element::float32 ? 4 : 8;
  }
  Element element() const { return element_; }

  const void* operator[](Index i) const { return data_ + (order_ ? order_[i] : i) * stride_; }

  template <class T>
  auto row(Index i) const {
    return as_array(static_cast<const T*>((*this)[i]), width_);
  }

  // Calls `function` with row i as an Eigen array of its own type.
  template <class Function>
  decltype(auto) with_row(Index i, Function&& function) const {
    return with_type(element_, [&]<class T>(T) { return function(row<T>(i)); });
  }

  template <class T>
  Matrix<T> to_matrix() const {
    Matrix<T> copy(count_, width_);
    for (Index i = 0; i < count_; ++i) {
      with_row(i, [&](auto values) { copy.row(i) = values.template cast<T>(); });
    }
    return copy;
  }

  Rows slice(Index begin, Index end) const {
    Rows part = *this;
    part.count_ = end - begin;
    if (order_) {
      part.order_ += begin;
    } else {
      part.data_ += begin * stride_;
    }
    return part;
  }

  Rows columns(Index begin, Index end) const {
    Rows part = *this;
    part.data_ += begin * element_bytes();
    part.width_ = end - begin;
    return part;
  }

  Rows select(std::span<const Index> order) const {
    require(order_ == nullptr, "cannot select from a selection of rows");
    Rows part = *this;
    part.order_ = order.data();
    part.count_ = std::ssize(order);
    return part;
  }

  void prefetch(Index i) const {
    constexpr Index kLine = 64, kMostBytes = 4096;  // The hardware follows a longer row by itself.
    const auto* start = static_cast<const std::byte*>((*this)[i]);
    for (Index at = 0; at < std::min(stride_, kMostBytes); at += kLine) {
      __builtin_prefetch(start + at);
    }
  }

 private:
  const std::byte* data_ = nullptr;
  const Index* order_ = nullptr;
  Index count_ = 0;
  Index width_ = 0;
  Index stride_ = 0;  // In bytes.
  Element element_ = Element::uint8;
};

}  // namespace sightkit
