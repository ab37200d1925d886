#include "sluice/shape.h"

#include "sluice/error.h"

namespace sluice {

std::int64_t volume(const Shape& shape) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  std::int64_t product = 1;
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(product, extent, &product)) {
      throw InputError("the shape ", to_string(shape), " overflows 64 bits");
    }
  }
  return product;
}

Shape shape_of(const Box& box) {
  Shape shape;
  for (const Range& range : box) shape.push_back(range.size());
  return shape;
}

Box whole_box(const Shape& shape) {
  Box box;
  for (const std::int64_t extent : shape) box.push_back({0, extent});
  return box;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const std::int64_t extent : shape) text.append(text.empty() ? "" : "x").append(std::to_string(extent));
  return shape.empty() ? "scalar" : text;
}

}  // namespace sluice
