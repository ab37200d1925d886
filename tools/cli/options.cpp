#include "tools/cli/options.h"

#include <CLI/CLI.hpp>

#include "sluice/files.h"
#include "sluice/model_file.h"
#include "sluice/sizes.h"

namespace sluice::cli {

CLI::Option* add_size_option(CLI::App& command, const std::string& name, std::optional<Bytes>& size,
                             const std::string& help) {
  const auto read = [&size, name](const std::string& text) {
    try {
      size = parse_size(text);
    } catch (const InputError& error) {
      throw InputError(name, ": ", error.what());
    }
  };
  return command.add_option_function<std::string>(name, read, help)->type_name("SIZE");
}

CLI::Option* add_path_option(CLI::App& command, const std::string& name, std::string& path,
                             const std::string& help) {
  const auto check = [](const std::string& given) { return std::string(given.empty() ? "it is empty" : ""); };
  return command.add_option(name, path, help)->type_name("FILE")->check(check);
}

void add_folder_option(CLI::App& command, std::string& folder, const std::string& help) {
  add_path_option(command, "--output-dir", folder, help)->type_name("DIR")->required();
}

void add_time_limit_option(CLI::App& command, std::optional<std::chrono::duration<double>>& limit) {
  const auto read = [&limit](double seconds) {
    if (!(seconds >= 0 && seconds <= 1e9)) throw InputError("--time-limit must be from 0 to 1e9 seconds");
    limit.emplace(seconds);
  };
  command.add_option_function<double>("--time-limit", read, "Stop searching after this long")
      ->type_name("SECONDS");
}

void add_threads_option(CLI::App& command, Threads& threads) {
  command.add_option("--threads", threads.count, "Threads to use (default: one per core)")
      ->check(CLI::Range(0, 4096).description(""))
      ->type_name("N");
}

void add_space_options(CLI::App& command, SearchSpace& space) {
  const auto read_axes = [&space](const std::string& text) {
    space.max_axes = text == "all" ? max_striped_axes : std::stoi(text);
  };
  command
      .add_option_function<std::string>("--axes", read_axes, "Axes that a cascade may stripe (default: all)")
      ->transform(CLI::IsMember({"1", "2", "3", "all"}, CLI::ignore_case).description(""))
      ->type_name("1|2|all");
  command
      .add_option("--max-cascade", space.max_cascade,
                  "Most parts in a cascade (default: " + std::to_string(space.max_cascade) + ")")
      ->check(CLI::Range(1, max_parts).description(""))
      ->type_name("N");
  command
      .add_option("--max-recompute", space.max_recompute,
                  "Most times a part may make its output, or 0 for any (default: " +
                      std::to_string(space.max_recompute) + ")")
      ->type_name("N");
  command.add_flag("--through-waists", space.through_waists,
                   "Also try cascades that run on past a narrow tensor (far slower)");
}

void add_search_options(CLI::App& command, PlanOptions& options) {
  add_size_option(command, "--budget", options.budget, "The most fast memory to use, such as 256KiB");
  add_space_options(command, options.space);
  add_threads_option(command, options.threads);
  add_time_limit_option(command, options.time_limit);
}

void check_output(const std::string& input, std::string_view what, const std::string& output) {
  if (output == "-") throw InputError("to write to the standard output, name ", standard_output, ", not -");
  protect_input(input, what, output);
  const std::filesystem::path folder = std::filesystem::path(output).parent_path();
  if (std::error_code absent; !folder.empty() && !std::filesystem::is_directory(folder, absent)) {
    throw OutputError("cannot write ", output, ": there is no folder ", folder.string());
  }
}

void check_model_output(const std::string& model, const std::string& output) {
  check_output(model, "the model", output);
  if (std::error_code absent; !std::filesystem::is_regular_file(output, absent)) return;
  std::vector<std::filesystem::path> files;
  try {
    files = weight_files(model);
  } catch (const InputError&) {
    return;  // Reading the model will say why, and a sweep goes on past it.
  }
  for (const std::filesystem::path& file : files) protect_input(file, "the model's weights", output);
}

}  // namespace sluice::cli
