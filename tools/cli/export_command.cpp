#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "sluice/export.h"
#include "sluice/files.h"
#include "sluice/sizes.h"
#include "tools/cli/options.h"

namespace sluice::cli {
namespace {

struct ExportArguments {
  std::string input;
  std::string output;
};

ExportedModel exported(const std::string& path) {
  std::string bytes = read_file(path);
  try {
    return export_for_micro(std::move(bytes));
  } catch (const InputError& error) {
    throw InputError(path, ": ", error.what());
  }
}

void export_model(const ExportArguments& arguments) {
  check_output(arguments.input, "the model", arguments.output);
  const ExportedModel model = exported(arguments.input);
  write_file(arguments.output, model.bytes);
  for (const std::string& note : model.notes) fmt::print(stderr, "note: {}\n", note);
  fmt::print("order  {}\narena  {} B{}\n", model.reordered ? "changed" : "unchanged",
             format_count(model.arena), model.least ? ", proven least for this order" : "");
  fmt::print("TFLite Micro adds variables and its own records to that.\n");
}

}  // namespace

void add_export_command(CLI::App& app) {
  const auto arguments = std::make_shared<ExportArguments>();
  CLI::App& command =
      *app.add_subcommand("export", "Write a model again, with its arena planned for TFLite Micro");
  command.add_option("MODEL", arguments->input, "A .tflite file")->required()->type_name("FILE");
  add_path_option(command, "-o,--output", arguments->output, "Where to write it")->required();
  command.callback([arguments] { export_model(*arguments); });
}

}  // namespace sluice::cli
