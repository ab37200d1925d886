#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "sluice/plan.h"
#include "tools/cli/commands.h"

namespace CLI {
class Option;
}

// Options that several subcommands share. What they fill in must outlive the parse: keep it in a
// std::shared_ptr that the subcommand's callback captures.

namespace sluice::cli {

/// An option that takes a size as people type it.
CLI::Option* add_size_option(CLI::App& command, const std::string& name, std::optional<Bytes>& size,
                             const std::string& help);

/// An option that takes a file. An empty name, as from a shell variable that is not set, is refused.
CLI::Option* add_path_option(CLI::App& command, const std::string& name, std::string& path,
                             const std::string& help);

/// --output-dir DIR, which is required.
void add_folder_option(CLI::App& command, std::string& folder, const std::string& help);

/// --time-limit SECONDS
void add_time_limit_option(CLI::App& command, std::optional<std::chrono::duration<double>>& limit);

/// --threads N
void add_threads_option(CLI::App& command, Threads& threads);

/// --axes, --max-cascade, --max-recompute and --through-waists
void add_space_options(CLI::App& command, SearchSpace& space);

/// --budget, and the three groups above.
void add_search_options(CLI::App& command, PlanOptions& options);

/// For a command to call before its work. Throws InputError if `output` would replace `input`, which is
/// `what` in the message, and OutputError if its folder is missing.
void check_output(const std::string& input, std::string_view what, const std::string& output);

/// The same for a model, and the files that hold its weights.
void check_model_output(const std::string& model, const std::string& output);

}  // namespace sluice::cli
