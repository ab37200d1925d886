#include "sluice/generic_model.h"

#include "sluice/error.h"

namespace sluice {

GenericModel::GenericModel(Throughput throughput) : throughput_(std::move(throughput)) {
  for (const double rate : {throughput_.macs_per_cycle, throughput_.float_macs_per_cycle,
                            throughput_.depthwise_macs_per_cycle, throughput_.elements_per_cycle}) {
    if (!(rate >= 1e-6 && rate <= 1e12)) throw InputError("a rate per cycle must be from 1e-6 to 1e12");
  }
  for (const std::int64_t size : throughput_.quantum) {
    if (size < 1 || size > 65536) throw InputError("each size of a quantum must be from 1 to 65536");
  }
}

double GenericModel::cycles_per_element(const Graph& graph, const Part& part) const {
  const double terms = terms_per_element(graph, part);
  if (!multiplies(part.op.kind) || part.inputs.empty()) return terms / throughput_.elements_per_cycle;

  const DataType type = graph.tensors[part.inputs[0]].type;
  const bool floats = type == DataType::float16 || type == DataType::bfloat16 || type == DataType::float32 ||
                      type == DataType::float64;
  double rate = floats ? throughput_.float_macs_per_cycle : throughput_.macs_per_cycle / element_bytes(type);
  if (part.op.kind == Op::depthwise_conv2d) rate = std::min(rate, throughput_.depthwise_macs_per_cycle);
  const double results = 1 / (part.reduction ? std::max<double>(part.reduction->extent, 1) : 1);
  return terms / rate + results / throughput_.elements_per_cycle;
}

std::unique_ptr<PartCost> GenericModel::cost(const Graph& graph, const Part& part,
                                             const Target& target) const {
  Shape quantum;
  if (!part.outputs.empty()) {
    const Shape& output = graph.tensors[part.outputs[0]].shape;
    const Shape& sizes = throughput_.quantum;
    quantum.assign(output.size(), 1);
    std::copy_n(sizes.rbegin(), std::min(sizes.size(), quantum.size()), quantum.rbegin());
  }
  return std::make_unique<UniformCost>(single_pass_rates(part, target, cycles_per_element(graph, part)),
                                       quantum);
}

Target cortex_m(int core) {
  // Loads and unpacking take most issue slots, so kernels sustain about a quarter of the 2 multiplies a cycle
  // of the DSP extension (twice that with the M7's dual issue), and half of Helium's 8.
  struct Core {
    int number;
    double clock_hz;
    double sram_bandwidth;
    double flash_bandwidth;
    Throughput throughput;
  };
  for (const Core& known :
       {Core{4, 120e6, 4, 2, {0.5, 0.25, 0.2, 0.125}}, Core{7, 400e6, 8, 2, {1, 0.5, 0.4, 0.25}},
        Core{55, 400e6, 8, 2, {4, 1, 1, 0.5, {4}}}}) {
    if (known.number != core) continue;
    Target target;
    target.name = "cortex-m" + std::to_string(core);
    target.regions = {{"sram", unlimited, known.sram_bandwidth, known.sram_bandwidth},
                      {"flash", unlimited, known.flash_bandwidth, known.flash_bandwidth}};
    target.constant_region = 1;
    target.alignment = 4;
    target.clock_hz = known.clock_hz;
    target.capabilities.prefetch = false;  // The core makes its own copies.
    target.cost_model = std::make_shared<GenericModel>(known.throughput);
    return target;
  }
  throw InputError("there is no Cortex-M", core, " target; there are the M4, M7 and M55");
}

Target ascend_style() {
  Target target;
  target.name = "ascend";
  target.regions = {{"l1", Bytes{1} << 20, 256, 256, 0, 0, 32}, {"ddr", unlimited, 32, 32, 200, 200, 256}};
  target.constant_region = 1;
  target.spill_region = 1;
  target.alignment = 32;
  target.clock_hz = 1e9;
  target.activation_layout = {Format::nc1hwc0};
  target.weight_layout = {Format::fractal_z};
  // The cube multiplies 16 rows by 16 columns, 32 bytes deep. A depthwise kernel uses one diagonal of it.
  target.cost_model = std::make_shared<GenericModel>(Throughput{8192, 4096, 256, 128, {16}});
  return target;
}

}  // namespace sluice
