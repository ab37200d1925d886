#include "sluice/firmware.h"

#include <fmt/format.h>

#include "sluice/error.h"
#include "tools/emit/c_text.h"
#include "tools/emit/program.h"

namespace sluice {
namespace {

using emit::Program;

/// One line for each tensor that firmware cannot have.
std::string faulty_tensors(const Graph& graph) {
  std::string faults;
  const auto add = [&](const Tensor& tensor, std::string_view fault) {
    faults += fmt::format("\n  tensor '{}': {}", tensor.name, fault);
  };
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.role == Role::state) add(tensor, "it is state");
  }
  std::set<TensorId> edges(graph.inputs.begin(), graph.inputs.end());
  for (const TensorId id : graph.outputs) {
    const Tensor& tensor = graph.tensors[id];
    if (tensor.role == Role::constant) add(tensor, "it is a constant output");
    if (tensor.external && std::ranges::count(graph.inputs, id) > 0)
      add(tensor, "it passes outside the arena");
    edges.insert(id);
  }
  for (const TensorId id : edges) {
    try {
      emit::c_type(graph.tensors[id].type);
    } catch (const InputError& error) {
      add(graph.tensors[id], error.what());
    }
  }
  return faults;
}

std::vector<kernels::Kernel> prepare_kernels(const Graph& graph) {
  constexpr std::string_view refusal = "firmware takes int8 and uint8 models, and these cannot be emitted";
  const std::string tensors = faulty_tensors(graph);
  std::vector<kernels::Kernel> kernels;
  try {
    kernels = kernels::prepare(graph, kernels::Families::eight_bit, refusal);
  } catch (const InputError& parts) {
    throw InputError(parts.what(), tensors);
  }
  if (!tensors.empty()) throw InputError(refusal, ":", tensors);
  return kernels;
}

std::string run_function(const Program& program, const std::vector<int>& plans) {
  const emit::Interface& interface = program.interface;
  std::vector<std::string> memories;
  for (const std::string& name : interface.memories()) memories.push_back("(uint8_t*)" + name);
  std::string text = fmt::format("\n{} {{\n", interface.signature());
  if (plans.empty()) {
    for (const std::string& name : interface.memories()) text += fmt::format("  (void){};\n", name);
    return text + (interface.has_callback() ? "  (void)read, (void)context;\n}\n" : "}\n");
  }
  text += fmt::format("  sl_run run = {{.memory = {{{}}}{}}};\n", fmt::join(memories, ", "),
                      interface.has_callback() ? ", .read = read, .context = context" : "");
  for (const int plan : plans) text += fmt::format("  plan{}(&run);\n", plan);
  return text + "}\n";
}

std::string kernel_file(const Program& program) {
  std::size_t rank = 4;
  for (const Tensor& tensor : program.graph.tensors) rank = std::max(rank, tensor.shape.size());
  std::vector<std::string> sources{"step.h", "params.h", "walk.h", "fixed_point.h", "numbers_8.h"};
  sources.insert(sources.end(), program.sources.begin(), program.sources.end());
  return fmt::format(
      "#define SL_MAX_RANK {}\n#define SL_MEMORIES {}\n#define SL_BUFFERS {}\n#define SL_BANDS {}\n"
      "#define SL_FETCHES {}\n\n{}",
      rank, program.interface.memories().size(), program.buffers, program.bands, program.fetches,
      emit::amalgamate(sources));
}

/// Whether a stage's copy of an input is filled from the first row to the last, and only once.
bool fetches_in_order(const Graph& graph, const LoopNest& nest, const StageNest& stage, int input) {
  if (stage.inputs[input].transfer == OperandNest::Transfer::once) return true;
  if (std::ranges::any_of(nest.bands, [](std::int64_t trips) { return trips > 1; })) return false;
  const Shape& shape = graph.tensors[graph.parts[stage.part].inputs[input]].shape;
  const PerAxis<int> moving = emit::moving_axes(graph, stage, input);
  return moving.empty() || (moving.size() == 1 && volume({shape.begin(), shape.begin() + moving[0]}) == 1);
}

}  // namespace

void check_emittable(const Graph& graph) { prepare_kernels(graph); }

bool reads_rows_once(const Schedule& schedule) {
  const Graph& graph = *schedule.graph;
  std::set<TensorId> read;
  for (const LoopNest& nest : loop_nests(schedule)) {
    std::vector<StageNest> stages = nest.prologue;
    for (const Clock& clock : nest.clocks)
      stages.insert(stages.end(), clock.stages.begin(), clock.stages.end());
    for (const StageNest& stage : stages) {
      for (int i = 0; i < stage.inputs.size(); ++i) {
        const TensorId id = graph.parts[stage.part].inputs[i];
        if (!graph.tensors[id].external || std::ranges::count(graph.inputs, id) == 0) continue;
        if (!read.insert(id).second || !fetches_in_order(graph, nest, stage, i)) return false;
      }
    }
  }
  return true;
}

Graph striped_by_input_rows(Graph graph) {
  for (Part& part : graph.parts) {
    for (int i = 0; i < part.inputs.size() && part.stripeable(); ++i) {
      const Tensor& input = graph.tensors[part.inputs[i]];
      const auto rows = std::ranges::find_if(input.shape, [](std::int64_t extent) { return extent > 1; });
      if (!input.external || rows == input.shape.end()) continue;
      const int rolling = part.propagators[i][rows - input.shape.begin()].axis;
      for (int axis = 0; axis < graph.tensors[part.outputs[0]].shape.size(); ++axis) {
        if (axis != rolling && std::ranges::count(part.whole_axes, axis) == 0)
          part.whole_axes.push_back(axis);
      }
    }
  }
  return graph;
}

Firmware emit_firmware(const Schedule& schedule, std::string_view prefix) {
  if (symbol_prefix(prefix) != prefix) {
    throw InputError("'", prefix, "' is not a safe prefix for C symbols and files; '", symbol_prefix(prefix),
                     "' is");
  }
  const Graph& graph = *schedule.graph;
  Program program{schedule, graph, prepare_kernels(graph), {schedule, prefix}, emit::Constants(prefix)};
  const std::vector<LoopNest> nests = loop_nests(schedule);
  std::vector<int> plans;
  for (int plan = 0; plan < nests.size(); ++plan) {
    if (nests[plan].clocks.empty()) continue;
    emit::define_plan(program, plan, nests[plan]);
    plans.push_back(plan);
  }

  const auto file = [&](std::string_view suffix, std::string_view about, const std::string& text) {
    return Firmware::File{fmt::format("{}{}", prefix, suffix),
                          fmt::format("/* {} \"{}\". Written by Sluice; do not edit. */\n\n{}", about,
                                      emit::comment_text(graph.name), text)};
  };
  const std::string loops =
      fmt::format("#include \"{0}.h\"\n\n#include \"{0}_kernels.inc\"\n\n{1}{2}{3}", prefix,
                  program.constants.declarations(), program.text, run_function(program, plans));
  return {{file(".h", "The interface of", program.interface.header()), file(".c", "The schedule of", loops),
           file("_kernels.inc", "The kernels of", kernel_file(program)),
           file("_weights.c", "The constants of", "#include <stdint.h>\n" + program.constants.definitions())},
          program.constants.bytes()};
}

}  // namespace sluice
