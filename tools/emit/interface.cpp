#include "tools/emit/interface.h"

#include <fmt/format.h>

#include <cmath>

#include "sluice/error.h"
#include "sluice/firmware.h"
#include "tools/emit/c_text.h"
#include "tools/run/kernel.h"

namespace sluice::emit {
namespace {

template <class T>
int index_of(const std::vector<T>& values, T value) {
  const auto found = std::ranges::find(values, value);
  return found == values.end() ? -1 : static_cast<int>(found - values.begin());
}

std::string upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return result;
}

}  // namespace

std::int64_t row_elements(const Shape& shape) {
  if (shape.size() == 4) return shape[2] * shape[3];
  return shape.empty() ? 1 : shape.back();
}

Interface::Interface(const Schedule& schedule, std::string_view prefix)
    : schedule_(schedule),
      graph_(*schedule.graph),
      prefix_(prefix),
      macro_(upper(prefix)),
      homes_(graph_.tensors.size()),
      regions_{schedule.target->fast_region},
      names_{"arena"} {
  for (const Buffer& buffer : schedule.buffers) {
    if (buffer.kind != BufferKind::whole || graph_.tensors[buffer.tensor].role == Role::constant) continue;
    homes_[buffer.tensor] = &buffer;
    if (buffer.region == external_region || index_of(regions_, buffer.region) >= 0) continue;
    regions_.push_back(buffer.region);
    names_.push_back(fmt::format("arena{}", regions_.size()));
  }
  for (const TensorId id : graph_.inputs) has_callback_ = has_callback_ || graph_.tensors[id].external;
  for (int i = 0; i < graph_.outputs.size(); ++i) {
    const TensorId id = graph_.outputs[i];
    if (!graph_.tensors[id].external || index_of(externals_, id) >= 0) continue;
    externals_.push_back(id);
    names_.push_back(fmt::format("output{}", i));
  }
  for (const RegionId region : regions_) {
    if (schedule.arenas[region] > INT32_MAX) throw InputError("firmware's arena can be at most 2 GiB");
  }
}

int Interface::memory_of(const Buffer& buffer) const {
  if (buffer.region != external_region) return index_of(regions_, buffer.region);
  return static_cast<int>(regions_.size()) + index_of(externals_, buffer.tensor);
}

std::optional<int> Interface::supplied(const Buffer& buffer) const {
  const int input = index_of(graph_.inputs, buffer.tensor);
  return buffer.region == external_region && input >= 0 ? std::optional(input) : std::nullopt;
}

std::string Interface::signature() const {
  std::vector<std::string> parameters;
  for (int i = 0; i < regions_.size(); ++i) parameters.push_back("void* " + names_[i]);
  if (has_callback_) parameters.push_back(prefix_ + "_reader read, void* context");
  for (int i = 0; i < externals_.size(); ++i) {
    parameters.push_back(
        fmt::format("{}* {}", c_type(graph_.tensors[externals_[i]].type), names_[regions_.size() + i]));
  }
  return fmt::format("void {}_run({})", prefix_, fmt::join(parameters, ", "));
}

std::string Interface::describe(std::string_view role, int index, TensorId id) const {
  const Tensor& tensor = graph_.tensors[id];
  const std::string macro = fmt::format("{}_{}{}", macro_, upper(role), index);
  std::string text = fmt::format("\n/* \"{}\": {} {}, row-major. */\n", comment_text(tensor.name),
                                 to_string(tensor.type), to_string(tensor.shape));
  if (source_shape(tensor) != tensor.shape) {
    text += fmt::format("/* Channels come last here, though the model file has it as {}. */\n",
                        to_string(source_shape(tensor)));
  }
  const auto define = [&](std::string_view name, const auto& value) {
    text += fmt::format("#define {}_{} {}\n", macro, name, value);
  };
  define("BYTES", plain_bytes(tensor));
  if (!tensor.shape.empty()) define("SHAPE", fmt::format("{{{}}}", fmt::join(tensor.shape, ", ")));
  if (tensor.quantization.scales.size() == 1 && std::isfinite(tensor.quantization.scales[0])) {
    define("SCALE", float_literal(tensor.quantization.scales[0]));
    define("ZERO_POINT", fmt::format("({})", kernels::layout_of(tensor, tensor.shape).zero_point));
  }
  if (tensor.external && role == "input")
    define("ROW_BYTES", row_elements(tensor.shape) * element_bytes(tensor.type));
  const Buffer* home = homes_[id];
  if (tensor.external || home == nullptr) return text;
  if (home->shape != tensor.shape) {
    throw InputError("firmware's inputs and outputs are plain arrays, but the target stores '", tensor.name,
                     "' as ", to_string(home->shape));
  }
  const bool aligned = home->address % element_bytes(tensor.type) == 0;
  if (!aligned) text += "/* It is not aligned for its type, so reach it with memcpy. */\n";
  return text + fmt::format(
                    "static inline {0}* {1}_{2}{3}(void* {4}) {{\n  return ({0}*)(void*)((uint8_t*){4} + "
                    "{5});\n}}\n",
                    aligned ? c_type(tensor.type) : "void", prefix_, role, index, names_[memory_of(*home)],
                    home->address);
}

std::string Interface::callback() const {
  const bool once = reads_rows_once(schedule_);
  return fmt::format(R"(
/* Must put `bytes` bytes of a row of an input at `to`, starting `offset` bytes into that row.
   {2} */
typedef void (*{0}_reader)(void* context, int input, size_t row, size_t offset, size_t bytes, void* to);
#define {1}_READS_ROWS_ONCE {3:d}
)",
                     prefix_, macro_,
                     once ? "Rows are asked for in order, and no byte twice."
                          : "This schedule comes back to earlier rows, so all must stay within reach.",
                     once);
}

std::string Interface::header() const {
  std::string text = fmt::format(R"(#ifndef {0}_H_INCLUDED
#define {0}_H_INCLUDED

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

/* All the memory that a run needs besides its stack. Align it for the types of the inputs and outputs. */
#define {0}_ARENA_BYTES {1}
)",
                                 macro_, schedule_.arena());
  for (int i = 1; i < regions_.size(); ++i) {
    text +=
        fmt::format("#define {}_{}_BYTES {} /* In \"{}\". */\n", macro_, upper(names_[i]),
                    schedule_.arenas[regions_[i]], comment_text(schedule_.target->regions[regions_[i]].name));
  }
  text += fmt::format(
      "\n/* A real value is SCALE * (stored - ZERO_POINT). */\n#define {0}_INPUTS {1}\n#define {0}_OUTPUTS "
      "{2}\n",
      macro_, graph_.inputs.size(), graph_.outputs.size());
  for (int i = 0; i < graph_.inputs.size(); ++i) text += describe("input", i, graph_.inputs[i]);
  for (int i = 0; i < graph_.outputs.size(); ++i) text += describe("output", i, graph_.outputs[i]);
  for (TensorId id = 0, kept = 0; id < graph_.tensors.size(); ++id) {
    if (graph_.tensors[id].kept && homes_[id] != nullptr) text += describe("kept", kept++, id);
  }
  if (has_callback_) text += callback();
  return text + fmt::format(R"(
/* Runs the model once. Inputs and outputs in the arena share its bytes: fill the inputs before each run, and
   read the outputs before filling them again. */
{};

#ifdef __cplusplus
}}
#endif

#endif
)",
                            signature());
}

}  // namespace sluice::emit
