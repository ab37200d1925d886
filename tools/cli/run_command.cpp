#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "sluice/files.h"
#include "sluice/run_partitions.h"
#include "sluice/sizes.h"
#include "sluice/verify.h"
#include "tools/cli/commands.h"
#include "tools/cli/partitioning.h"
#include "tools/cli/summary.h"

namespace sluice::cli {
namespace {

struct RunOptions {
  ScheduleOptions schedule;
  std::vector<std::string> inputs;
  std::string folder;
  std::string system;
};

Array read_array(const std::string& path) {
  const std::string file = read_file(path);
  try {
    return parse_npy(file);
  } catch (const InputError& error) {
    throw InputError(path, ": ", error.what());
  }
}

/// `how` ends the sentence "Ran in ...".
void run_and_save(auto executor, const Graph& graph, std::span<const Array> inputs, const RunOptions& options,
                  const std::string& how) {
  std::vector<Array> results = executor.run(inputs);

  // Kept tensors follow the outputs.
  std::vector<TensorId> tensors = graph.outputs;
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (!graph.tensors[id].kept || std::ranges::count(graph.outputs, id) > 0) continue;
    tensors.push_back(id);
    results.push_back(executor.read(id));
  }
  std::vector<OutputFile> files;
  for (const Array& result : results) {
    files.push_back(
        {std::filesystem::path(options.folder) / fmt::format("{}.npy", files.size()), to_npy(result)});
    for (const std::string& input : options.inputs) protect_input(input, "an input", files.back().path);
  }
  write_files(files);

  fmt::print("Ran in {}.\n", how);
  for (int i = 0; i < files.size(); ++i) {
    fmt::print("{}  {} {}  {}\n", files[i].path.string(), to_string(results[i].type),
               to_string(results[i].shape), graph.tensors[tensors[i]].name);
  }
}

/// The schedule at the shapes of these arrays, verified.
Schedule at_inputs(const Problem& problem, const Schedule& covering, std::span<const Array> inputs) {
  const Graph& graph = *problem.graph;
  InputShapes shapes;
  for (std::size_t i = 0; i < std::min(inputs.size(), graph.inputs.size()); ++i) {
    const std::string& name = graph.tensors[graph.inputs[i]].name;
    if (problem.asked.contains(name)) shapes[name] = inputs[i].shape;
  }
  require_within(problem.asked, shapes);
  Schedule actual = at_shape(covering, problem.graph_at(shapes));
  verify(actual);
  return actual;
}

void run_model(RunOptions options) {
  std::vector<Array> inputs;
  for (const std::string& path : options.inputs) inputs.push_back(read_array(path));
  for (const Array& input : inputs) options.schedule.problem.fed.push_back(input.shape);
  if (!options.system.empty()) {
    const Partitioning whole = obtain_partitioning(options.schedule, options.system);
    return run_and_save(PartitionedExecutor(whole), *whole.graph, inputs, options,
                        counted(std::ssize(whole.partitions), "partition"));
  }
  const Problem problem = load_problem(options.schedule.problem, options.schedule.file);
  Schedule schedule = obtain_schedule(options.schedule, problem);
  if (problem.ranged) schedule = at_inputs(problem, schedule, inputs);
  run_and_save(Executor(schedule), *schedule.graph, inputs, options,
               fmt::format("an arena of {} B", format_count(schedule.arena())));
}

/// --input takes every word up to the next option. If that leaves no MODEL, it is the last that is no .npy.
void add_input_option(CLI::App& command, std::vector<std::string>& inputs) {
  const auto read = [&inputs, model = command.get_option("MODEL")](const std::vector<std::string>& words) {
    inputs = words;
    const auto other = std::find_if(inputs.rbegin(), inputs.rend(),
                                    [](const std::string& word) { return !word.ends_with(".npy"); });
    if (!model->empty() || other == inputs.rend()) return;
    model->add_result(*other)->run_callback();
    inputs.erase(std::prev(other.base()));
  };
  command
      .add_option_function<std::vector<std::string>>("--input", read,
                                                     "A .npy file for each of the model's inputs, in order")
      ->type_name("X.npy");
}

}  // namespace

void add_run_command(CLI::App& app) {
  const auto options = std::make_shared<RunOptions>();
  CLI::App& command = *app.add_subcommand("run", "Run a schedule on this processor, in exactly its arena");
  add_schedule_options(command, options->schedule);
  add_system_option(command, options->system);
  add_input_option(command, options->inputs);
  add_folder_option(command, options->folder, "Where to write 0.npy, 1.npy, ...");
  command.callback([options] { run_model(*options); });
}

}  // namespace sluice::cli
