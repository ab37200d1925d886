// The 1x1 kernels on one thread, beside the default tiles and oneDNN. Each counter is the geometric mean, or
// the worst, over the layers of how many times faster the searched tiles are.

#include <benchmark/benchmark.h>

#include <cmath>
#include <random>

#include "bench/side_by_side.h"
#include "sluice/pointwise.h"

#ifdef SLUICE_ONEDNN
#include <omp.h>

#include <dnnl.hpp>
#endif

namespace sluice::bench {
namespace {

using pointwise::ImageLayout;

struct Square {
  std::int64_t side, inputs, outputs, stride = 1;
  bool relu = true;
};

using Squares = std::vector<Square>;

Squares real_layers() {
  return {// Each distinct one of MobileNetV2.
          {112, 32, 16, 1, false},
          {112, 16, 96},
          {56, 96, 24, 1, false},
          {56, 24, 144},
          {56, 144, 24, 1, false},
          {28, 144, 32, 1, false},
          {28, 32, 192},
          {28, 192, 32, 1, false},
          {14, 192, 64, 1, false},
          {14, 64, 384},
          {14, 384, 64, 1, false},
          {14, 384, 96, 1, false},
          {14, 96, 576},
          {14, 576, 96, 1, false},
          {7, 576, 160, 1, false},
          {7, 160, 960},
          {7, 960, 160, 1, false},
          {7, 960, 320, 1, false},
          {7, 320, 1280},
          // And of ResNet-50.
          {56, 64, 64},
          {56, 64, 256, 1, false},
          {56, 256, 64},
          {56, 256, 128, 2},
          {56, 256, 512, 2, false},
          {28, 128, 512, 1, false},
          {28, 512, 128},
          {28, 512, 256, 2},
          {28, 512, 1024, 2, false},
          {14, 256, 1024, 1, false},
          {14, 1024, 256},
          {14, 1024, 512, 2},
          {14, 1024, 2048, 2, false},
          {7, 512, 2048, 1, false},
          {7, 2048, 512}};
}

/// Sides that no default tile divides.
Squares prime_sides() { return {{37, 256, 256}, {53, 128, 64}, {73, 64, 80}, {149, 32, 32}}; }
Squares prime_channels() { return {{73, 64, 17}, {28, 61, 127}, {13, 251, 257}}; }
/// A side below 32 is a default tile itself.
Squares small_prime_sides() { return {{13, 512, 256}, {17, 384, 192}, {19, 256, 128}}; }

enum class Numbers { floats, sums, bytes };

/// A layer with random operands. 8-bit sums become bytes by a scale for each channel.
struct Operands {
  Operands(const Square& square, Numbers numbers)
      : layer{square.side,
              square.side,
              square.inputs,
              square.outputs,
              {.stride = {square.stride, square.stride}}},
        numbers(numbers),
        relu(square.relu && numbers != Numbers::sums),
        input(square.side * square.side * round_up(square.inputs, 16) + 16),
        weights(square.inputs * square.outputs),
        bias(square.outputs),
        output(layer.output_pixels() * (square.outputs + 64) + 16),
        multipliers(square.outputs, 1'500'000'000),
        shifts(square.outputs, -9) {
    std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    for (std::vector<float>* values : {&input, &weights}) {
      for (float& value : *values) value = std::uniform_real_distribution<float>(-1, 1)(random);
    }
  }

  static float* aligned(std::vector<float>& values) {
    return values.data() + (-reinterpret_cast<std::uintptr_t>(values.data()) & 63) / sizeof(float);
  }

  pointwise::Filter filter() const {
    pointwise::Filter filter{numbers == Numbers::floats ? DataType::float32 : DataType::uint8,
                             layer.input_channels, layer.output_channels, weights.data(), bias.data()};
    if (relu) filter.limits.low = 0;
    if (numbers == Numbers::bytes)
      filter.requantization = {multipliers, shifts, 0, relu ? 0 : -128, relu ? 255 : 127};
    return filter;
  }

  PointwiseLayer layer;
  Numbers numbers;
  bool relu;
  std::vector<float> input, weights, bias, output;  // Integers use the same bits.
  std::vector<std::int32_t> multipliers;
  std::vector<std::int8_t> shifts;
};

using Job = std::function<void()>;

Job sluice_job(Operands& operands, ImageLayout layout, bool searched) {
  const pointwise::InstructionSet set = pointwise::instruction_sets().at(0);
  const PointwiseLayer& layer = operands.layer;
  const bool floats = operands.numbers == Numbers::floats;
  const Product product = floats ? Product::floats : integer_product(set.simd, layer.output_pixels(), false);
  PointwiseTiles tiles = searched ? TileSearch(set.simd, product, layer.input_channels, Repetition::often)
                                        .best(layer.output_pixels(), layer.output_channels)
                                        .tiles
                         : floats ? default_tiles(layer, set.simd.lanes)
                                  : default_8_bit_tiles(layer);
  tiles.input_block = std::min<std::int64_t>(tiles.input_block, 16);
  const auto convolution = std::make_shared<pointwise::Convolution>(operands.filter(), set, product);
  return [=, &operands] {
    convolution->run(layer, tiles, layout, Operands::aligned(operands.input),
                     Operands::aligned(operands.output));
  };
}

void compare(benchmark::State& state, const Squares& squares, Numbers numbers, ImageLayout layout,
             const std::function<Job(Operands&)>& rival) {
  if (pointwise::instruction_sets().empty())
    return state.SkipWithError("there are no kernels for this processor");
  for ([[maybe_unused]] const auto iteration : state) {
    double logarithms = 0;
    double worst = std::numeric_limits<double>::infinity();
    double rate_logarithms = 0;
    for (const Square& square : squares) {
      Operands operands(square, numbers);
      const auto seconds = best_seconds({sluice_job(operands, layout, true), rival(operands)}, 6, 3);
      const auto macs = static_cast<double>(operands.layer.output_pixels() * square.inputs * square.outputs);
      logarithms += std::log(seconds[1] / seconds[0]);
      rate_logarithms += std::log(macs / seconds[0] / 1e9);
      worst = std::min(worst, seconds[1] / seconds[0]);
    }
    const auto count = static_cast<double>(squares.size());
    state.counters["mean"] = std::exp(logarithms / count);
    state.counters["worst"] = worst;
    state.counters["GMAC/s"] = std::exp(rate_logarithms / count);
  }
  state.SetLabel(std::string(pointwise::instruction_sets()[0].name));
}

void pointwise_default(benchmark::State& state, Squares squares, Numbers numbers) {
  // The default for 8 bits refuses these.
  if (numbers != Numbers::floats)
    std::erase_if(squares, [](const Square& square) { return square.outputs % 16 != 0; });
  compare(state, squares, numbers, ImageLayout::nhwc,
          [](Operands& operands) { return sluice_job(operands, ImageLayout::nhwc, false); });
}

BENCHMARK_CAPTURE(pointwise_default, real_float, real_layers(), Numbers::floats)->Iterations(1);
BENCHMARK_CAPTURE(pointwise_default, real_8_bit, real_layers(), Numbers::bytes)->Iterations(1);
BENCHMARK_CAPTURE(pointwise_default, prime_sides_float, prime_sides(), Numbers::floats)->Iterations(1);
BENCHMARK_CAPTURE(pointwise_default, prime_sides_8_bit, prime_sides(), Numbers::bytes)->Iterations(1);
BENCHMARK_CAPTURE(pointwise_default, prime_channels_float, prime_channels(), Numbers::floats)->Iterations(1);
BENCHMARK_CAPTURE(pointwise_default, small_prime_sides_float, small_prime_sides(), Numbers::floats)
    ->Iterations(1);
BENCHMARK_CAPTURE(pointwise_default, small_prime_sides_8_bit, small_prime_sides(), Numbers::bytes)
    ->Iterations(1);

#if defined(SLUICE_ONEDNN) && DNNL_VERSION_MAJOR == 2

/// oneDNN picks its own layouts, and is not charged for reordering into them.
Job onednn_job(Operands& operands) {
  using Type = dnnl::memory::data_type;
  omp_set_num_threads(1);
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const PointwiseLayer& layer = operands.layer;
  const bool floats = operands.numbers == Numbers::floats;
  const Type sum = floats ? Type::f32 : Type::s32;
  const Type result = operands.numbers != Numbers::bytes ? sum : operands.relu ? Type::u8 : Type::s8;
  const auto any = [](const dnnl::memory::dims& shape, Type type) {
    return dnnl::memory::desc(shape, type, dnnl::memory::format_tag::any);
  };
  dnnl::primitive_attr attributes;
  if (operands.numbers == Numbers::bytes)
    attributes.set_output_scales(2, std::vector(layer.output_channels, 0.0014F));
  if (operands.relu && floats) {  // Unsigned bytes are rectified as they saturate.
    dnnl::post_ops after;
    after.append_eltwise(1, dnnl::algorithm::eltwise_relu, 0, 0);
    attributes.set_post_ops(after);
  }
  const dnnl::convolution_forward::primitive_desc chosen(
      {dnnl::prop_kind::forward_inference,
       dnnl::algorithm::convolution_direct,
       any({1, layer.input_channels, layer.height, layer.width}, floats ? Type::f32 : Type::u8),
       any({layer.output_channels, layer.input_channels, 1, 1}, floats ? Type::f32 : Type::s8),
       any({layer.output_channels}, sum),
       any({1, layer.output_channels, layer.output_extent(0), layer.output_extent(1)}, result),
       {layer.window.stride[0], layer.window.stride[1]},
       {0, 0},
       {0, 0}},
      attributes, engine);
  const auto filled = [&](const dnnl::memory::desc& description, const std::vector<float>& values) {
    dnnl::memory memory(description, engine);
    auto* data = static_cast<float*>(memory.get_data_handle());
    for (std::size_t i = 0; i < description.get_size() / sizeof(float); ++i)
      data[i] = values[i % values.size()];
    return memory;
  };
  const std::unordered_map<int, dnnl::memory> arguments{
      {DNNL_ARG_SRC, filled(chosen.src_desc(), operands.input)},
      {DNNL_ARG_WEIGHTS, filled(chosen.weights_desc(), operands.weights)},
      {DNNL_ARG_BIAS, filled(chosen.bias_desc(), operands.bias)},
      {DNNL_ARG_DST, dnnl::memory(chosen.dst_desc(), engine)}};
  return [=, convolution = dnnl::convolution_forward(chosen), stream = dnnl::stream(engine)]() mutable {
    convolution.execute(stream, arguments);
    stream.wait();
    benchmark::DoNotOptimize(engine);
  };
}

void pointwise_onednn(benchmark::State& state, Numbers numbers, ImageLayout layout) {
  compare(state, real_layers(), numbers, layout, onednn_job);
}

BENCHMARK_CAPTURE(pointwise_onednn, float_nhwc, Numbers::floats, ImageLayout::nhwc)->Iterations(1);
BENCHMARK_CAPTURE(pointwise_onednn, float_blocked, Numbers::floats, ImageLayout::blocked)->Iterations(1);
BENCHMARK_CAPTURE(pointwise_onednn, 8_bit_to_32, Numbers::sums, ImageLayout::nhwc)->Iterations(1);
BENCHMARK_CAPTURE(pointwise_onednn, 8_bit_to_8, Numbers::bytes, ImageLayout::nhwc)->Iterations(1);

#endif

}  // namespace
}  // namespace sluice::bench
