// A tiny compiler for a made-up image processor. Sluice knows neither its operators nor its costs: the
// compiler describes both, has its program planned, and prints the steps as loops.
#include <sluice/builder.h>
#include <sluice/plan.h>
#include <sluice/verify.h>

#include <iostream>
#include <map>

namespace {

using sluice::AxisMap;
using sluice::TensorId;

// ---- The operators. A propagator says which rows and columns of an input each output pixel reads.

TensorId blur(sluice::Builder& program, TensorId image) {
  // Five taps a side, with two pixels of padding.
  const sluice::Propagator reads{AxisMap::window(0, 5, 1, 1, 2), AxisMap::window(1, 5, 1, 1, 2)};
  return program.custom("blur", {image}, program.shape(image), {reads});
}

TensorId shrink(sluice::Builder& program, TensorId image) {
  const sluice::Shape shape = program.shape(image);
  const sluice::Propagator reads{AxisMap::window(0, 2, 2), AxisMap::window(1, 2, 2)};
  return program.custom("shrink", {image}, {shape[0] / 2, shape[1] / 2}, {reads});
}

TensorId difference(sluice::Builder& program, TensorId left, TensorId right) {
  const sluice::Propagator same = sluice::identity_propagator(2);
  return program.custom("difference", {left, right}, program.shape(left), {same, same});
}

sluice::Graph find_edges() {
  sluice::Builder program("edges");
  const TensorId frame = program.input("frame", {480, 640}, sluice::DataType::uint8);
  program.tensor(frame).homes = {"dram"};
  const TensorId small = shrink(program, blur(program, frame));
  const TensorId edges = difference(program, small, blur(program, small));
  program.tensor(edges).homes = {"dram"};
  return program.finish({edges});
}

// ---- The chip.

class VectorUnit : public sluice::CostModel {
 public:
  std::unique_ptr<sluice::PartCost> cost(const sluice::Graph&, const sluice::Part& part,
                                         const sluice::Target& target) const override {
    const double cycles_per_pixel = taps_.at(part.op.name) / lanes;
    const sluice::Shape quantum{1, lanes};  // A step's columns round up to whole vectors.
    return std::make_unique<sluice::UniformCost>(single_pass_rates(part, target, cycles_per_pixel), quantum);
  }

 private:
  static constexpr int lanes = 16;
  std::map<std::string, double> taps_{{"blur", 25}, {"shrink", 4}, {"difference", 1}};
};

sluice::Target chip() {
  sluice::Target target{.name = "image processor"};
  target.regions = {{.name = "sram", .size = 16 * 1024, .read_bandwidth = 16, .write_bandwidth = 16},
                    {.name = "dram", .read_bandwidth = 4, .write_bandwidth = 4}};
  target.alignment = 16;
  target.step_cycles = 40;
  target.capabilities.copies = false;  // It has no DMA, so every step is a kernel call.
  target.cost_model = std::make_shared<VectorUnit>();
  return target;
}

// ---- The back end. It rolls the steps up into loops wherever they repeat.

struct Call {
  sluice::PartId part;
  sluice::Range rows;
};

struct Loop {
  std::size_t length = 1;  // Of its body.
  std::size_t trips = 1;
};

/// Whether the calls of trip `trip` are those of the first, each moved down by a steady number of rows.
bool repeats(std::span<const Call> calls, std::size_t length, std::size_t trip) {
  if ((trip + 1) * length > calls.size()) return false;
  for (std::size_t i = 0; i < length; ++i) {
    const Call& call = calls[trip * length + i];
    const auto shift = (calls[length + i].rows.begin - calls[i].rows.begin) * static_cast<std::int64_t>(trip);
    const sluice::Range expected{calls[i].rows.begin + shift, calls[i].rows.end + shift};
    if (call.part != calls[i].part || call.rows != expected) return false;
  }
  return true;
}

Loop longest_loop(std::span<const Call> calls) {
  Loop best;
  for (std::size_t length = 1; length <= 32; ++length) {
    std::size_t trips = 1;
    while (repeats(calls, length, trips)) ++trips;
    if (trips > 2 && length * trips > best.length * best.trips) best = {length, trips};
  }
  return best;
}

void print_code(const sluice::Schedule& schedule) {
  std::vector<Call> all;
  for (const sluice::Step& step : sluice::steps(schedule)) all.push_back({step.part, step.box[0]});

  for (std::span<const Call> calls = all; !calls.empty();) {
    const auto [length, trips] = longest_loop(calls);
    if (trips > 1) std::cout << "for i in 0.." << trips << ":\n";
    for (std::size_t i = 0; i < length; ++i) {
      std::cout << (trips > 1 ? "  " : "") << schedule.graph->parts[calls[i].part].name << "(row "
                << calls[i].rows.begin;
      if (trips > 1) std::cout << " + " << calls[length + i].rows.begin - calls[i].rows.begin << "i";
      std::cout << ", count " << calls[i].rows.size() << ")\n";
    }
    calls = calls.subspan(length * trips);
  }
}

void print_buffers(const sluice::Schedule& schedule) {
  for (const sluice::Buffer& buffer : schedule.buffers) {
    std::cout << schedule.graph->tensors[buffer.tensor].name << ": " << sluice::to_string(buffer.shape)
              << (buffer.kind == sluice::BufferKind::rolling ? " ring" : "") << " at "
              << schedule.target->regions[buffer.region].name << "+" << buffer.address << "\n";
  }
}

}  // namespace

int main() {
  sluice::PlanOptions options;
  options.space.max_axes = 1;  // This back end has one loop to a cascade.
  const sluice::Fit fit = sluice::plan(find_edges(), chip(), options).fastest_within();
  sluice::verify(*fit);

  std::cout << "# " << fit->arena() << " bytes of sram, " << fit->cycles << " cycles\n";
  print_buffers(*fit);
  print_code(*fit);
}
