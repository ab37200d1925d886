// Each stage of a loop nest becomes a table that runtime/stage.h reads.

#include <fmt/format.h>

#include "sluice/error.h"
#include "tools/emit/c_text.h"
#include "tools/emit/program.h"

namespace sluice::emit {
namespace {

using Transfer = OperandNest::Transfer;

std::string tiling_initializer(std::string_view axis, std::string_view loop, const Tiling& tiling) {
  check_range(tiling);
  return fmt::format("{{{}, {}, {}, {}, {}, {}}}", axis, loop, tiling.advance, tiling.divisor, tiling.first,
                     tiling.last);
}

void add_tilings(std::vector<std::string>& fields, std::string_view name, std::vector<std::string> tilings,
                 int indent) {
  if (tilings.empty()) return;
  tilings.emplace_back("{0}");
  fields.push_back(fmt::format(".{} = (const sl_tiling[]){}", name, braced(tilings, indent)));
}

std::string loop_name(std::optional<int> band) { return band ? std::to_string(*band) : "SL_TICK"; }

std::string buffer_initializer(Program& program, const Buffer& buffer, const sl_layout& layout,
                               std::span<const OperandNest::Origin> origins, int indent) {
  const Tensor& tensor = program.graph.tensors[buffer.tensor];
  std::vector<std::string> fields;
  if (tensor.role == Role::constant) {
    fields.push_back(".constant = " +
                     program.constants.symbol({"constant", DataType::uint8, tensor.contents}));
  } else if (!program.interface.supplied(buffer)) {
    const int memory = program.interface.memory_of(buffer);
    if (memory > 0) fields.push_back(fmt::format(".memory = {}", memory));
    fields.push_back(fmt::format(".offset = {}", buffer.region == external_region ? 0 : buffer.address));
  }
  fields.push_back(fmt::format(
      ".layout = {{{}, {}, {}, {}, {}, {}}}", layout.rank, layout.bytes, layout.is_signed, layout.zero_point,
      braced_numbers({layout.size, layout.rank}), braced_numbers({layout.extent, layout.rank})));
  std::vector<std::string> tilings;
  for (const auto& [tiling, band] : origins) {
    tilings.push_back(tiling_initializer(std::to_string(tiling.axis), loop_name(band), tiling));
  }
  add_tilings(fields, "origins", tilings, indent + 2);
  return braced(fields, indent);
}

class StageWriter {
 public:
  StageWriter(Program& program, const StageNest& stage, Fetches& fetches)
      : program_(program),
        graph_(program.graph),
        stage_(stage),
        part_(graph_.parts[stage.part]),
        output_(graph_.tensors[part_.outputs[0]]),
        kernel_(program.kernels[stage.part]),
        fetches_(fetches) {}

  void write() {
    const std::string name = fmt::format("stage{}", stage_.part);
    const std::string params = define_params(kernel_, name + "_params", program_.constants);
    const bool empty = part_.outputs.size() == 1 && volume(output_.shape) == 0;
    const Range ticks = empty ? Range{} : stage_.roll.ticks;
    std::vector<std::string> fields{fmt::format(".kernel = sl_{}, .params = {}", kernel_.name,
                                                params.empty() ? "NULL" : "&" + name + "_params"),
                                    fmt::format(".first_tick = {}, .end_tick = {}", ticks.begin, ticks.end)};
    add_tilings(fields, "cuts", cuts(), 2);
    if (kernel_.streamed_axis) {
      fields.push_back(fmt::format(".streamed_axis = {}, .streamed = {:d}", *kernel_.streamed_axis,
                                   stage_.accumulator.has_value()));
    }
    for (int i = 0; i < kernel_.inputs; ++i) add_input(i);
    for (const OperandNest& output : stage_.outputs) add_output(output);
    if (stage_.accumulator) {
      const Buffer& sums = program_.schedule.buffers[*stage_.accumulator];
      buffers_.push_back(
          buffer_initializer(program_, sums, kernels::sums_layout(graph_, part_, sums.shape), {}, 4));
    }
    fields.push_back(fmt::format(".inputs = {}, .outputs = {}", kernel_.inputs, stage_.outputs.size()));
    fields.push_back(".buffers = (const sl_buffer[])" + braced(buffers_, 2));
    if (!transfers_.empty()) {
      transfers_.emplace_back("{.buffer = -1}");
      fields.push_back(".exchange = sl_exchange, .copies = (const sl_transfer[])" + braced(transfers_, 2));
      program_.sources.insert("exchange.h");
    }
    program_.sources.insert({"stage.h", fmt::format("{}.h", kernel_.name)});
    if (kernel_.name == "conv" || kernel_.name == "fully_connected") program_.sources.insert("dot.h");
    program_.buffers = std::max(program_.buffers, static_cast<int>(buffers_.size()));
    program_.text +=
        fmt::format("\n/* {} \"{}\"\n   makes {}, in steps of {}. */\n{}static const sl_stage {} = {};\n",
                    to_string(part_.op.kind), comment_text(part_.name), to_string(output_.shape),
                    to_string(stage_.stripe), params, name, braced(fields, 0));
  }

 private:
  std::string axis_name(int axis) const {
    return axis == output_.shape.size() ? "SL_TERMS" : std::to_string(axis);
  }

  std::vector<std::string> cuts() const {
    std::vector<std::string> tilings;
    const auto add = [&](const Tiling& tiling, std::optional<int> band) {
      if (tiling.moves())
        tilings.push_back(tiling_initializer(axis_name(tiling.axis), loop_name(band), tiling));
    };
    for (int band = 0; band < stage_.bands.size(); ++band) add(stage_.bands[band], band);
    add(stage_.roll, {});
    return tilings;
  }

  void add_buffer(const OperandNest& operand) {
    const Buffer& buffer = program_.schedule.buffers[operand.buffer];
    const Tensor& tensor = graph_.tensors[buffer.tensor];
    Shape shape = buffer.shape;
    // A copy that is packed tightly can be filled a row at a time.
    for (int axis = 0; axis < shape.size() && buffer.kind == BufferKind::copy; ++axis) {
      shape[axis] = std::min(shape[axis], tensor.shape[axis]);
    }
    buffers_.push_back(
        buffer_initializer(program_, buffer, kernels::layout_of(tensor, shape), operand.origins, 4));
  }

  void add_input(int input) {
    const OperandNest& operand = stage_.inputs[input];
    const Tensor& tensor = graph_.tensors[part_.inputs[input]];
    // Constants are read in flash, even where the schedule has room for a copy.
    if (tensor.role == Role::constant)
      return buffers_.push_back(home_initializer(program_, operand.buffer, 4));
    add_buffer(operand);
    if (!operand.home) return;

    std::vector<std::string> fields = transfer_fields(operand);
    const auto supplied = program_.interface.supplied(program_.schedule.buffers[*operand.home]);
    fields.push_back(
        fmt::format(".input = {}, .row_elements = {}", supplied.value_or(-1), row_elements(tensor.shape)));
    const bool once = operand.transfer == Transfer::once;
    if (!once && part_.stripeable()) add_tilings(fields, "needs", needs(input), 6);
    const PerAxis<int> moving = once ? PerAxis<int>{} : moving_axes(graph_, stage_, input);
    const int fetch = fetches_.count();
    (once ? fetches_.each_plan : fetches_.each_band).push_back(fetch);
    fields.push_back(fmt::format(
        ".ring = {}, .fetch = {}",
        moving.size() > 1 ? "SL_NO_RING" : std::to_string(moving.empty() ? 0 : moving[0]), fetch));
    transfers_.push_back(braced(fields, 4));
  }

  void add_output(const OperandNest& operand) {
    add_buffer(operand);
    if (operand.transfer == Transfer::each_step) transfers_.push_back(braced(transfer_fields(operand), 4));
  }

  std::vector<std::string> transfer_fields(const OperandNest& operand) {
    return {fmt::format(".buffer = {}", buffers_.size() - 1),
            ".home = " + home_initializer(program_, *operand.home, 6)};
  }

  std::vector<std::string> needs(int input) const {
    std::vector<std::string> tilings;
    const Shape space = graph_.space(part_);
    for (int axis = 0; axis < part_.propagators[input].size(); ++axis) {
      const AxisMap& map = part_.propagators[input][axis];
      if (map.axis == AxisMap::whole) continue;
      const Tiling tiling{axis, map.scale, map.divisor, map.first, map.last, {0, space[map.axis]}};
      tilings.push_back(tiling_initializer(std::to_string(axis), axis_name(map.axis), tiling));
    }
    return tilings;
  }

  Program& program_;
  const Graph& graph_;
  const StageNest& stage_;
  const Part& part_;
  const Tensor& output_;
  const kernels::Kernel& kernel_;
  Fetches& fetches_;
  std::vector<std::string> buffers_;
  std::vector<std::string> transfers_;
};

}  // namespace

PerAxis<int> moving_axes(const Graph& graph, const StageNest& stage, int input) {
  const Part& part = graph.parts[stage.part];
  PerAxis<int> axes;
  if (!stage.roll.moves() || !part.stripeable()) return axes;
  for (int axis = 0; axis < part.propagators[input].size(); ++axis) {
    if (part.propagators[input][axis].axis == stage.roll.axis) axes.push_back(axis);
  }
  return axes;
}

void check_range(const Tiling& tiling) {
  const auto size = [](std::int64_t a, std::int64_t b) {
    return static_cast<double>(std::max(std::abs(a), std::abs(b)));
  };
  const double reach = (size(tiling.ticks.begin, tiling.ticks.end) + 1) * size(tiling.advance, 1) +
                       size(tiling.first, tiling.last) + size(tiling.divisor, 1);
  if (reach >= INT32_MAX) throw InputError("the schedule's loops do not fit firmware's 32-bit arithmetic");
}

std::string home_initializer(Program& program, int buffer, int indent) {
  const Buffer& home = program.schedule.buffers[buffer];
  const Tensor& tensor = program.graph.tensors[home.tensor];
  const bool dense = tensor.role == Role::constant || home.region == external_region;
  return buffer_initializer(program, home, kernels::layout_of(tensor, dense ? tensor.shape : home.shape), {},
                            indent);
}

void define_stage(Program& program, const StageNest& stage, Fetches& fetches) {
  StageWriter(program, stage, fetches).write();
}

}  // namespace sluice::emit
