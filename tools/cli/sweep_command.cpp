#include <CLI/CLI.hpp>

#include "sluice/files.h"
#include "sluice/sizes.h"
#include "sluice/sweep.h"
#include "sluice/targets.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/problem.h"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;

struct SweepArguments {
  std::vector<std::string> models;
  std::vector<std::string> targets;
  std::vector<std::string> budgets;
  std::vector<std::string> shapes;
  SweepOptions sweep;
  std::string format;
  std::string output;
};

/// A folder stands for the model files in it, by name.
std::vector<fs::path> model_files(const std::vector<std::string>& names) {
  std::vector<fs::path> files;
  for (const std::string& name : names) {
    if (std::error_code ignored; !fs::is_directory(name, ignored)) {
      files.emplace_back(name);
      continue;
    }
    const auto before = std::ssize(files);
    for (const fs::path& path : fs::directory_iterator(name)) {
      const std::string ending = CLI::detail::to_lower(path.extension().string());
      if (ending == ".tflite" || ending == ".onnx" || ending == ".json") files.push_back(path);
    }
    if (std::ssize(files) == before) throw InputError(name, " holds no .tflite, .onnx or .json file");
    std::sort(files.begin() + before, files.end());
  }
  return files;
}

void run_sweep(const SweepArguments& arguments) {
  SweepOptions options = arguments.sweep;
  for (const std::string& name : arguments.targets) options.targets.push_back(find_target({.name = name}));
  for (const std::string& size : arguments.budgets) options.budgets.push_back(parse_size(size));
  const std::vector<fs::path> files = model_files(arguments.models);
  for (const fs::path& file : files) check_model_output(file.string(), arguments.output);
  for (const std::string& name : arguments.targets) check_output(name, "the target", arguments.output);
  const InputRanges shapes = parse_input_ranges(arguments.shapes);
  if (varies(shapes)) throw InputError("--shape: a sweep takes one shape for each input, not a range");
  options.reading.shapes = largest(shapes);
  const RowFormat format =
      row_format_for(arguments.format.empty() ? arguments.output : "rows." + arguments.format);

  const Interrupt interrupt;
  options.stop = interrupt.token();
  auto next = files.begin();
  const auto source = [&] { return next == files.end() ? std::nullopt : std::optional<SweepModel>(*next++); };
  std::int64_t done = 0;
  const auto produce = [&](const Append& append) {
    append(format_header(format));
    sweep(source, options, [&](const SweepRow& row) {
      append(format_row(row, format));
      done = row.index + 1;
    });
  };
  stream_file(arguments.output.empty() ? standard_output : arguments.output, produce);
  if (done < std::ssize(files)) throw Error("stopped after ", done, " of ", files.size(), " models");
}

}  // namespace

void add_sweep_command(CLI::App& app) {
  const auto arguments = std::make_shared<SweepArguments>();
  SweepOptions& sweep = arguments->sweep;
  CLI::App& command =
      *app.add_subcommand("sweep", "Plan many models for many targets and budgets, a row each");
  command.add_option("MODELS", arguments->models, "Model files, or folders of them")
      ->required()
      ->type_name("");
  command.add_option("--target", arguments->targets, "Once for each target (default: as for `plan`)")
      ->allow_extra_args(false)
      ->type_name("NAME|FILE");
  command.add_option("--budget", arguments->budgets, "Once for each budget, such as 256KiB")
      ->allow_extra_args(false)
      ->type_name("SIZE");
  command.add_flag("--quick", sweep.quick, "Seek only the least memory");
  command.add_flag("--external-inputs", sweep.reading.external_inputs, "The caller holds the inputs");
  command.add_flag("--external-outputs", sweep.reading.external_outputs, "The same for the outputs");
  command.add_option("--shape", arguments->shapes, "An input's shape in every model, as in image=1x3x96x96")
      ->allow_extra_args(false)
      ->type_name("NAME=SHAPE");
  add_space_options(command, sweep.space);
  add_threads_option(command, sweep.threads);
  add_time_limit_option(command, sweep.time_limit);
  command.add_option("--format", arguments->format, "Default: by the output's name, else csv")
      ->transform(CLI::IsMember({"csv", "jsonl"}, CLI::ignore_case).description(""))
      ->type_name("csv|jsonl");
  add_path_option(command, "-o,--output", arguments->output, "Default: the standard output");
  command.callback([arguments] { run_sweep(*arguments); });
}

}  // namespace sluice::cli
