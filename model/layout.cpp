#include "sluice/layout.h"

#include <cctype>
#include <charconv>

#include "sluice/error.h"

namespace sluice {
namespace {

constexpr int max_block = 1024;

/// A formula has a word per device axis, whose letters multiply. `c` and `n` are the lanes of a block of C or
/// of N, and then the capital counts the blocks. `o` is a second set of lanes, and `*` any leading axes.
struct Definition {
  std::string_view name;
  std::string_view logical;
  std::string_view formula;
  int fixed_c0 = 0;

  bool has(char letter) const { return formula.find(letter) != formula.npos; }
};

constexpr Definition definitions[] = {
    {"ND", "", "*"},
    {"NCHW", "NCHW", "N C H W"},
    {"NHWC", "NCHW", "N H W C"},
    {"HWCN", "NCHW", "H W C N"},
    {"NCDHW", "NCDHW", "N C D H W"},
    {"NDHWC", "NCDHW", "N D H W C"},
    {"NC1HWC0", "NCHW", "N C H W c"},
    {"NC1HWC0_C04", "NCHW", "N C H W c", 4},
    {"NDC1HWC0", "NCDHW", "N D C H W c"},
    {"C1HWNCoC0", "NCHW", "C H W N o c"},
    {"FRACTAL_Z", "NCHW", "CHW N n c"},
    {"FRACTAL_Z_C04", "NCHW", "CHW N n c", 4},  // Four blocks of 4 share a fractal: see `evaluate`.
    {"FRACTAL_Z_3D", "NCDHW", "DCHW N n c"},
    {"FRACTAL_NZ", "NC", "* C N n c"},
    {"FRACTAL_ZN_LSTM", "NC", "C N n c", 16},  // Each gate is padded apart: see `lstm_range`.
    {"NHCWB16", "NCHW", "N H C W c", 16},
    {"NCHWc", "NCHW", "N C H W c"},
    {"OIHWio", "NCHW", "N C H W c n"},
};
static_assert(std::size(definitions) == static_cast<int>(Format::oihwio) + 1);

const Definition& definition_of(const Layout& layout) { return definitions[static_cast<int>(layout.format)]; }

/// How many positions of a logical axis share a block.
std::int64_t block_of(char letter, const Layout& layout) {
  const Definition& definition = definition_of(layout);
  if (layout.c0 < 0 || layout.c0 > max_block || layout.n0 < 1 || layout.n0 > max_block) {
    throw InputError("the blocks of ", definition.name, " must be from 1 to ", max_block);
  }
  if (letter == 'N' && definition.has('n')) return layout.format == Format::oihwio ? layout.n0 : 16;
  if (letter != 'C' || !definition.has('c')) return 1;
  return definition.fixed_c0 != 0 ? definition.fixed_c0 : layout.c0 != 0 ? layout.c0 : 16;
}

// Arithmetic in which `unbounded` is infinity.
std::int64_t up(std::int64_t x, std::int64_t block) { return x == unbounded ? x : ceil_div(x, block); }
std::int64_t product(const Shape& factors) {
  const auto has = [&](std::int64_t factor) {
    return std::count(factors.begin(), factors.end(), factor) > 0;
  };
  return has(unbounded) && !has(0) ? unbounded : volume(factors);
}

/// The device shape, for a logical one of the layout's own rank. No axis of it ever falls as an extent grows.
DeviceShape evaluate(const Shape& logical, const Layout& layout) {
  const Definition& definition = definition_of(layout);
  const std::size_t leading = logical.size() - definition.logical.size();
  DeviceShape device(logical.begin(), logical.begin() + static_cast<int>(leading));
  Shape factors;
  for (const char letter : std::string(definition.formula) + ' ') {
    if (letter == ' ') {
      if (!factors.empty()) device.push_back(product(factors));
      factors.clear();
    } else if (std::islower(letter)) {
      factors.push_back(block_of(letter == 'n' ? 'N' : 'C', layout));
    } else if (letter != '*') {
      factors.push_back(up(logical[leading + definition.logical.find(letter)], block_of(letter, layout)));
    }
  }
  if (layout.format == Format::fractal_z_c04) device = {up(device[0], 4), device[1], 16, 16};
  return device;
}

/// The weights of four gates, [4 * hidden, input + hidden]. The first device axis is not monotone in N, but
/// has a period of 16 hidden units.
DeviceRange lstm_range(const ExtentRange& n, const ExtentRange& c) {
  const std::int64_t least = n.min / 4;
  std::int64_t most = n.max == unbounded ? c.max : n.max / 4;
  if (c.max != unbounded) most = std::min(most, c.max);
  if (most != unbounded && least > most) {
    throw InputError("FRACTAL_ZN_LSTM needs a C of at least N / 4, which is ", least, ", but it is ", c.max);
  }
  const auto blocks = [](std::int64_t hidden, std::int64_t columns) {
    return columns == unbounded ? unbounded : up(columns - hidden, 16) + up(hidden, 16);
  };
  ExtentRange first{blocks(least, std::max(c.min, least)), blocks(least, c.max)};
  for (std::int64_t hidden = least; hidden < least + 16 && (most == unbounded || hidden <= most); ++hidden) {
    first.min = std::min(first.min, blocks(hidden, std::max(c.min, hidden)));
    first.max = std::max(first.max, blocks(hidden, c.max));
  }
  return {first, {4 * up(least, 16), product({4, up(most, 16)})}, {16}, {16}};
}

/// Fills in the logical axes that a short range leaves out.
ShapeRange padded(const ShapeRange& range, const Definition& definition, std::string_view letters) {
  const std::string_view all = definition.logical;
  if (letters.empty()) letters = range.size() == all.size() ? all : all.substr(1, range.size());
  ShapeRange full(all.size(), ExtentRange{1});
  for (int i = 0; i < range.size(); ++i) {
    if (letters.size() != range.size() || all.find(letters[i]) == all.npos || letters.find(letters[i]) != i) {
      throw InputError("'", letters, "' must be ", range.size(), " different letters of ", all);
    }
    full[all.find(letters[i])] = range[i];
  }
  return full;
}

/// Takes a prefix and then a block size off the text.
bool take_block(std::string_view& text, std::string_view prefix, int& block) {
  if (!text.starts_with(prefix)) return false;
  const auto [end, error] = std::from_chars(text.data() + prefix.size(), text.data() + text.size(), block);
  text.remove_prefix(end - text.data());
  return error == std::errc{} && block >= 1 && block <= max_block;
}

std::string capitals(std::string_view text) {
  std::string result;
  for (const unsigned char letter : text) result.push_back(static_cast<char>(std::toupper(letter)));
  return result;
}

/// The logical letter of an axis of a channels-last tensor, or `*`.
char letter_of(int axis, int rank, const Definition& definition) {
  if (definition.logical.empty()) return '*';
  if (axis == rank - 1) return 'C';
  if (definition.logical == "NC") return axis == rank - 2 ? 'N' : '*';
  if (axis == 0) return 'N';
  if (axis == rank - 2) return 'W';
  return axis < rank - 3 && definition.has('D') ? 'D' : 'H';
}

}  // namespace

std::optional<Layout> find_layout(std::string_view name) {
  std::string text = capitals(name);
  if (text == "DEFAULT" || text == "DEFAULTFORMAT") text = "ND";
  if (text.starts_with("FRACZ")) text.replace(0, 5, "FRACTAL_Z");
  int c0 = 0;
  int n0 = 0;
  if (std::string_view rest = text; take_block(rest, "NCHW", c0) && rest == "C") {
    return Layout{Format::nchwc, c0};
  }
  if (std::string_view rest = text;
      take_block(rest, "OIHW", c0) && take_block(rest, "I", n0) && rest == "O") {
    return Layout{Format::oihwio, c0, n0};
  }
  for (int i = 0; i < std::size(definitions); ++i) {
    const std::string known = capitals(definitions[i].name);
    const bool open = definitions[i].has('c') && definitions[i].fixed_c0 == 0;
    if (text == known) return Layout{static_cast<Format>(i)};
    if (std::string_view rest = text; open && take_block(rest, known + ":", c0) && rest.empty()) {
      return Layout{static_cast<Format>(i), c0};
    }
  }
  return std::nullopt;
}

Layout layout_named(std::string_view name) {
  if (const std::optional<Layout> layout = find_layout(name)) return *layout;
  std::string names;
  for (const Definition& definition : definitions) names.append(definition.name).append(", ");
  throw InputError("there is no layout '", name, "'; there are ", names,
                   "and forms with a block size, such as NC1HWC0:16, NCHW8c and OIHW8i16o");
}

std::string to_string(const Layout& layout) {
  const std::string name(definition_of(layout).name);
  if (layout.c0 == 0) return name;
  const std::string c0 = std::to_string(layout.c0);
  if (layout.format == Format::nchwc) return "NCHW" + c0 + "c";
  if (layout.format == Format::oihwio) return "OIHW" + c0 + "i" + std::to_string(layout.n0) + "o";
  return name + ":" + c0;
}

DeviceRange device_range(const ShapeRange& logical, const Layout& layout, std::string_view letters) {
  validate(logical);
  const Definition& definition = definition_of(layout);
  ShapeRange range = logical.empty() ? ShapeRange{{1}} : logical;
  if (layout.format == Format::fractal_zn_lstm) {
    if (range.size() < 2) throw InputError("FRACTAL_ZN_LSTM needs at least 2 axes");
    return lstm_range(range[0], range[1]);
  }
  if (layout.format == Format::fractal_nz && range.size() == 1) {
    const std::int64_t width = range[0].min;
    if (range[0].max != width)
      throw InputError("the rank of FRACTAL_NZ would depend on its only, varying axis");
    if (width == 1 || width % block_of('C', layout) == 0) return {{width}};
    range.insert(range.begin(), ExtentRange{1});
  }
  if (!definition.has('*')) {
    if (range.size() <= definition.logical.size()) {
      range = padded(range, definition, letters);
    } else if (layout.format != Format::nchw && layout.format != Format::ncdhw) {
      throw InputError(definition.name, " takes at most ", definition.logical.size(), " axes, not ",
                       range.size());
    }
  }
  Shape minima;
  Shape maxima;
  for (const ExtentRange& axis : range) {
    minima.push_back(axis.min);
    maxima.push_back(axis.max == unbounded ? unbounded : axis.largest());
  }
  const DeviceShape least = evaluate(minima, layout);
  const DeviceShape most = evaluate(maxima, layout);
  DeviceRange device;
  for (int axis = 0; axis < least.size(); ++axis) device.push_back({least[axis], most[axis]});
  return device;
}

DeviceShape device_shape(const Shape& logical, const Layout& layout, std::string_view letters) {
  DeviceShape shape;
  for (const ExtentRange& axis : device_range(range_of(logical, logical, logical), layout, letters)) {
    shape.push_back(axis.min);
  }
  return shape;
}

Arrangement::Arrangement(const Shape& shape, const Layout& layout) : shape_(shape), layout_(layout) {
  const Definition& definition = definition_of(layout);
  const int rank = static_cast<int>(shape.size());
  // A format of matrices that has no place for leading axes is repeated along them.
  const std::string formula = (definition.has('*') ? "" : "*") + std::string(definition.formula);
  for (const char symbol : formula) {
    const char letter = static_cast<char>(std::toupper(symbol));
    for (int axis = 0; axis < rank; ++axis) {
      if (letter_of(axis, rank, definition) != letter) continue;
      const std::int64_t block = block_of(letter, layout);
      digits_.push_back(symbol == letter ? Digit{axis, block, up(shape[axis], block)}
                                         : Digit{axis, 1, block, true});
    }
  }
}

Shape Arrangement::granule() const {
  Shape granule(shape_.size(), 1);
  for (const Digit& digit : digits_) {
    if (digit.lane) granule[digit.axis] = digit.extent;
  }
  return granule;
}

std::int64_t Arrangement::elements() const {
  const Definition& definition = definition_of(layout_);
  const int rank = static_cast<int>(shape_.size());
  Shape logical(definition.logical.size(), 1);
  Shape factors;
  for (int axis = 0; axis < rank; ++axis) {
    const char letter = letter_of(axis, rank, definition);
    if (letter == '*') {
      factors.push_back(shape_[axis]);
    } else {
      logical[definition.logical.find(letter)] *= shape_[axis];
    }
  }
  const DeviceShape device = device_shape(logical, layout_);
  return volume({volume(factors), volume({device.begin(), device.end()})});
}

std::int64_t Arrangement::contiguous(const Shape& box) const {
  std::int64_t run = 1;
  for (auto digit = digits_.rbegin(); digit != digits_.rend(); ++digit) {
    // Blocks move whole.
    const std::int64_t covered = digit->lane ? digit->extent : up(box[digit->axis], digit->divisor);
    run *= std::min(covered, digit->extent);
    if (covered < digit->extent) break;
  }
  return run;
}

}  // namespace sluice
