#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/shape_range.h"

namespace sluice {

/// The order in which a device stores a tensor. docs/layouts.md has the formulas.
enum class Format {
  nd,  ///< Row-major, as it stands.
  nchw,
  nhwc,
  hwcn,
  ncdhw,
  ndhwc,
  // Ascend's.
  nc1hwc0,
  nc1hwc0_c04,
  ndc1hwc0,
  c1hwncoc0,
  fractal_z,
  fractal_z_c04,
  fractal_z_3d,
  fractal_nz,
  fractal_zn_lstm,
  nhcwb16,  ///< Ethos-U's bricks.
  // The channel blocks of CPU kernels, for images and for weights.
  nchwc,
  oihwio,
};

struct Layout {
  Format format = Format::nd;
  /// Channels in a block, where the format leaves that open. 0 is 32 for 8-bit integers, and otherwise 16.
  int c0 = 0;
  int n0 = 16;  ///< Output channels in a block of `oihwio`.

  bool plain() const { return format == Format::nd; }
  bool pads_beyond_axes() const {
    return format == Format::c1hwncoc0 || format == Format::fractal_z_c04 ||
           format == Format::fractal_zn_lstm;
  }
  bool operator==(const Layout&) const = default;
};

/// Reads "NC1HWC0", "FRACTAL_Z:16" (with its c0), "NCHW8c" or "OIHW8i16o", in any letter case.
std::optional<Layout> find_layout(std::string_view name);

/// The same, but throws InputError, listing the names, if there is no such layout.
Layout layout_named(std::string_view name);

std::string to_string(const Layout& layout);

/// A format may have two more axes than a tensor, so these are not bounded by `max_rank`.
using DeviceShape = std::vector<std::int64_t>;
using DeviceRange = std::vector<ExtentRange>;

/// Per device axis, the tightest interval that holds it for every shape from the range's minima to its
/// maxima. Logical axes are N,C,H,W or N,C,D,H,W. If there are too few, `letters` says which they are; by
/// default they start at C. Throws InputError if the range is not valid or does not suit the layout.
DeviceRange device_range(const ShapeRange& logical, const Layout& layout, std::string_view letters = {});

DeviceShape device_shape(const Shape& logical, const Layout& layout, std::string_view letters = {});

/// A layout applied to a tensor of a graph, whose first axis is N (of weights: O) and whose last is C (I).
class Arrangement {
 public:
  Arrangement(const Shape& shape, const Layout& layout);

  /// The multiples that each axis is rounded up to.
  Shape granule() const;

  /// The elements stored: those of the rounded shape, unless Layout::pads_beyond_axes.
  std::int64_t elements() const;

  /// The elements of a box, at an aligned position, that lie one after another.
  std::int64_t contiguous(const Shape& box) const;

 private:
  /// One digit of an element's offset: `position[axis] / divisor % extent`.
  struct Digit {
    int axis = 0;
    std::int64_t divisor = 1;
    std::int64_t extent = 1;
    bool lane = false;  ///< It counts within a block.
  };

  Shape shape_;
  Layout layout_;
  boost::container::static_vector<Digit, max_rank + 3> digits_;  ///< Outermost first.
};

}  // namespace sluice
