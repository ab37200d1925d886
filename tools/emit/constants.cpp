#include "tools/emit/constants.h"

#include <fmt/format.h>

#include <cstring>

#include "sluice/error.h"
#include "tools/emit/c_text.h"

namespace sluice::emit {
namespace {

template <class T>
void append_elements(std::string& text, std::string_view bytes) {
  constexpr std::size_t per_line = sizeof(T) == 1 ? 24 : 8;
  for (std::size_t i = 0; i < bytes.size() / sizeof(T); ++i) {
    T value;
    std::memcpy(&value, bytes.data() + i * sizeof value, sizeof value);
    if (i % per_line == 0) text += "\n  ";
    if constexpr (std::is_same_v<T, float>) {
      text += float_literal(value);
    } else if constexpr (std::is_same_v<T, double>) {
      text += fmt::format("{:.17e}", value);
    } else {
      const fmt::format_int digits(value);
      text.append(digits.data(), digits.size());
    }
    text += ',';
  }
}

/// Lists the fields of each kind of parameters that are not zero.
class Fields {
 public:
  Fields(const kernels::Kernel& kernel, Constants& constants) : kernel_(kernel), constants_(constants) {}

  std::string_view operator()(const sl_filter_params& filter) {
    add("rows", filter.rows);
    add("columns", filter.columns);
    add("groups", filter.groups);
    add("depth", filter.depth);
    add("transposed", filter.transposed);
    add("per_channel", filter.per_channel);
    add("raises", filter.raises);
    add("weight_zero_point", filter.weight_zero_point);
    add_array("weights", filter.weights);
    add_array("bias", filter.bias);
    add_array("multipliers", filter.multipliers);
    add_array("shifts", filter.shifts);
    add_array("factors", filter.factors);
    add("limits", filter.limits);
    return "filter";
  }

  std::string_view operator()(const sl_matmul_params& matmul) {
    add("swapped", fmt::format("{{{}, {}}}", matmul.swapped[0], matmul.swapped[1]));
    add("scale", matmul.scale);
    add("limits", matmul.limits);
    return "matmul";
  }

  std::string_view operator()(const sl_reduce_params& reduce) {
    static constexpr std::string_view folds[] = {"SL_SUM", "SL_AVERAGE", "SL_LARGEST"};
    add("fold", folds[reduce.fold]);
    add("rows", reduce.rows);
    add("columns", reduce.columns);
    std::vector<std::int32_t> kept_as(std::begin(reduce.kept_as), std::end(reduce.kept_as));
    while (!kept_as.empty() && kept_as.back() == 0) kept_as.pop_back();
    if (!kept_as.empty()) add("kept_as", braced_numbers(kept_as));
    add("scale", reduce.scale);
    add("limits", reduce.limits);
    return "reduce";
  }

  std::string_view operator()(const sl_binary_params& binary) {
    static constexpr std::string_view operations[] = {
        "SL_ADD",     "SL_SUBTRACT", "SL_MULTIPLY",           "SL_DIVIDE",
        "SL_MINIMUM", "SL_MAXIMUM",  "SL_SQUARED_DIFFERENCE", "SL_PRELU"};
    add("operation", operations[binary.operation]);
    add("headroom", binary.headroom);
    add("left", binary.left);
    add("right", binary.right);
    add("result", binary.result);
    add("limits", binary.limits);
    return "binary";
  }

  std::string_view operator()(const sl_softmax_params& softmax) {
    add("axes", softmax.axes);
    add_array("exponentials", softmax.exponentials);
    add("scale", softmax.scale);
    add("limits", softmax.limits);
    return "softmax";
  }

  std::string_view operator()(const sl_bilinear_params& resize) {
    add_array("rows.between", resize.rows.between);
    add_array("rows.fractions", resize.rows.fractions);
    add_array("columns.between", resize.columns.between);
    add_array("columns.fractions", resize.columns.fractions);
    add("scale", resize.scale);
    add("limits", resize.limits);
    return "bilinear";
  }

  std::string_view operator()(const sl_move_params& move) {
    std::vector<std::string> pieces;
    for (const sl_piece& piece : *kernel_.pieces) pieces.push_back(initializer(piece));
    add("count", move.count);
    add("pieces", "(const sl_piece[])" + braced(pieces, 2));
    add_array("fill", move.fill);
    add("unstriped", move.unstriped);
    return "move";
  }

  std::string_view operator()(const sl_lookup_params& lookup) {
    add("axis", std::to_string(lookup.axis));
    add("index_rank", lookup.index_rank);
    return "lookup";
  }

  std::string_view operator()(const sl_quantize_params& quantize) {
    add("scale", float_literal(quantize.scale));
    add("limits", quantize.limits);
    return "quantize";
  }

  std::string_view operator()(const auto& /*params*/) {
    throw InternalError("firmware has no float32 kernels");
  }
  std::string_view operator()(std::monostate) { return {}; }

  std::vector<std::string> items;

 private:
  void add(std::string_view name, std::string_view value) {
    items.push_back(fmt::format(".{} = {}", name, value));
  }
  void add(std::string_view name, std::int64_t value) {
    if (value != 0) add(name, std::to_string(value));
  }
  void add(std::string_view name, const sl_window& window) {
    if (window.taps == 0) return;
    add(name, fmt::format("{{.taps = {}, .stride = {}, .dilation = {}, .padding = {}}}", window.taps,
                          window.stride, window.dilation, window.padding));
  }
  void add(std::string_view name, sl_scale scale) {
    if (scale.multiplier != 0) add(name, fmt::format("{{{}, {}}}", scale.multiplier, scale.shift));
  }
  void add(std::string_view name, const sl_limits& limits) {
    add(name, fmt::format("{{.low = {}, .high = {}}}", limits.low, limits.high));
  }
  void add_array(std::string_view name, const void* data) {
    if (data != nullptr) add(name, symbol(data));
  }

  std::string symbol(const void* data) {
    if (data == nullptr) return "NULL";
    for (const kernels::Table& table : kernel_.tables) {
      if (table.contents.bytes.data() == data) return constants_.symbol(table);
    }
    throw InternalError("a kernel points to an array that it does not hold");
  }

  std::string initializer(const sl_piece& piece) {
    std::span<const sl_source> sources = piece.sources;
    const auto unused = [](const sl_source& source) { return source.step == 0 && source.start == 0; };
    while (sources.size() > 1 && unused(sources.back())) sources = sources.first(sources.size() - 1);
    std::vector<std::string> axes;
    for (const sl_source& source : sources) {
      axes.push_back(
          fmt::format("{{{}, {}, {}, {}}}", source.axis, source.start, source.step, symbol(source.index)));
    }
    const auto corner = [&](const std::int32_t* at) { return braced_numbers({at, at + piece.box.rank}); };
    return braced(
        {fmt::format(".input = {}, .output = {}, .table = {}", piece.input, piece.output,
                     symbol(piece.table)),
         fmt::format(".box = {{{}, {}, {}}}", piece.box.rank, corner(piece.box.begin), corner(piece.box.end)),
         ".sources = " + braced(axes, 6)},
        4);
  }

  const kernels::Kernel& kernel_;
  Constants& constants_;
};

}  // namespace

std::string Constants::symbol(const kernels::Table& table) {
  const std::string_view bytes(reinterpret_cast<const char*>(table.contents.bytes.data()),
                               table.contents.bytes.size());
  if (bytes.empty()) return "NULL";
  const auto [entry, added] = symbols_.try_emplace({table.type, bytes});
  std::string& name = entry->second;
  if (!added) return name;
  name = fmt::format("{}_{}{}", prefix_, table.role, symbols_.size());
  const std::string array =
      fmt::format("const {} {}[{}]", c_type(table.type), name, bytes.size() / element_bytes(table.type));
  declarations_ += fmt::format("extern {};\n", array);
  definitions_ += fmt::format("\n{} = {{", array);
  if (table.type == DataType::int8) append_elements<std::int8_t>(definitions_, bytes);
  if (table.type == DataType::uint8) append_elements<std::uint8_t>(definitions_, bytes);
  if (table.type == DataType::int32) append_elements<std::int32_t>(definitions_, bytes);
  if (table.type == DataType::float32) append_elements<float>(definitions_, bytes);
  if (table.type == DataType::float64) append_elements<double>(definitions_, bytes);
  definitions_ += "\n};\n";
  bytes_ += std::ssize(bytes);
  return name;
}

std::string define_params(const kernels::Kernel& kernel, std::string_view name, Constants& constants) {
  Fields fields(kernel, constants);
  const std::string_view kind = std::visit(fields, kernel.params);
  if (kind.empty()) return {};
  return fmt::format("static const sl_{}_params {} = {};\n", kind, name, braced(fields.items, 0));
}

}  // namespace sluice::emit
