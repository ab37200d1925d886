#include "tools/run/tuned.h"

#include "sluice/cpu.h"
#include "tools/run/kernels/taps.h"
#include "tools/run/numbers.h"

namespace sluice::kernels {

std::optional<TunedKernel> TunedKernel::find(const Graph& graph, const Part& part, const Kernel& portable,
                                             const Target& target) {
  const std::vector<pointwise::InstructionSet> sets = pointwise::instruction_sets();
  const std::optional<Product> product =
      sets.empty() ? std::nullopt : tuned_product(graph, part, sets[0].simd);
  const bool tiled = dynamic_cast<const CpuModel*>(target.cost_model.get()) != nullptr;
  if (!product || (*product == Product::floats && !tiled)) return {};

  const auto& params = std::get<sl_filter_params>(portable.params);
  const Tensor& output = graph.tensors[part.outputs[0]];
  pointwise::Filter filter{.input_type = portable.type,
                           .input_channels = params.depth,
                           .output_channels = output.shape[3],
                           .weights = params.weights,
                           .bias = params.bias,
                           .limits = part.op.activation,
                           .input_zero_point = Coding(graph.tensors[part.inputs[0]]).zero_point,
                           .weight_zero_point = params.weight_zero_point};
  std::vector<float> reals;
  if (*product == Product::floats) {
    reals = real_values(graph.tensors[part.inputs[1]]);
    filter.weights = reals.data();
  } else {
    const std::size_t count = params.per_channel ? filter.output_channels : 1;
    filter.requantization = {{params.multipliers, count},
                             {params.shifts, count},
                             Coding(output).zero_point,
                             params.limits.low,
                             params.limits.high};
    if (std::ranges::min(filter.requantization->multipliers) < 0) return {};
  }
  return TunedKernel({filter, sets[0], *product}, params,
                     tiled ? std::nullopt : std::optional(TileSearch(sets[0].simd, *product, params.depth)));
}

TunedKernel::TunedKernel(pointwise::Convolution convolution, const sl_filter_params& filter,
                         std::optional<TileSearch> search)
    : convolution_(std::move(convolution)), rows_(filter.rows), columns_(filter.columns), search_(search) {}

bool TunedKernel::run(const sl_step& step, const Shape& block) {
  const sl_layout& input = *step.inputs->layout;
  if (step.sums != nullptr || sl_slot(step.inputs, 3, 0) + input.size[3] > input.extent[3]) return false;
  const sl_box& box = step.box;
  const PointwiseTiles tiles = tiles_for(box, block);
  // The channels go in two calls if they wrap around a ring.
  for (std::int32_t channel = box.begin[3], end = 0; channel < box.end[3]; channel = end) {
    end = std::min(box.end[3], channel + step.outputs->layout->extent[3] - sl_slot(step.outputs, 3, channel));
    runs_.clear();
    for (std::int32_t batch = box.begin[0]; batch < box.end[0]; ++batch) {
      for (std::int32_t y = box.begin[1]; y < box.end[1]; ++y) add_row(step, batch, y, channel);
    }
    convolution_.run(runs_, {channel, end}, tiles);
  }
  return true;
}

PointwiseTiles TunedKernel::tiles_for(const sl_box& box, const Shape& block) {
  if (!search_) return {.output_block = block.at(3), .height = block[1], .width = block[2]};
  const auto extent = [&](int axis) -> std::int64_t { return box.end[axis] - box.begin[axis]; };
  if (!searched_) searched_ = search_->best(extent(1) * extent(2), extent(3)).tiles;
  return *searched_;
}

/// Cuts a row of the step wherever a ring ends, or padding does.
void TunedKernel::add_row(const sl_step& step, std::int32_t batch, std::int32_t y, std::int32_t channel) {
  const sl_view* input = step.inputs;
  const sl_view* output = step.outputs;
  const sl_layout& image = *input->layout;
  const std::int32_t row = y * rows_.stride - rows_.padding;
  for (std::int32_t x = step.box.begin[2]; x < step.box.end[2];) {
    const std::int32_t at[] = {batch, y, x, channel};
    pointwise::Run run{
        .output = sl_element(output, at),
        .output_pitch = static_cast<Bytes>(sl_stride(output->layout, 2)),
        .pixels = std::min(step.box.end[2] - x, output->layout->extent[2] - sl_slot(output, 2, x))};
    const std::int32_t column = x * columns_.stride - columns_.padding;
    if (column < 0) {
      run.pixels = std::min(run.pixels, ceil_div(-column, columns_.stride));
    } else if (row >= 0 && row < image.size[1] && column < image.size[2]) {
      const std::int32_t left = std::min(image.size[2] - column, image.extent[2] - sl_slot(input, 2, column));
      run.input = sl_pixel(input, sl_row(input, batch, row), column, sl_slot(input, 3, 0));
      run.input_pitch = static_cast<Bytes>(sl_stride(&image, 2)) * columns_.stride;
      run.pixels = std::min(run.pixels, ceil_div(left, columns_.stride));
    }
    runs_.push_back(run);
    x += static_cast<std::int32_t>(run.pixels);
  }
}

}  // namespace sluice::kernels
