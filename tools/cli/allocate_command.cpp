#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "sluice/buffer_table.h"
#include "sluice/files.h"
#include "sluice/sizes.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/options.h"

namespace sluice::cli {
namespace {

// Without a time limit these give the same file everywhere. Each is some seconds' worth.
constexpr std::int64_t effort_to_shrink = 500'000;
constexpr std::int64_t effort_to_fit = 4'000'000;

struct AllocateArguments {
  std::string input;
  std::string output;
  AllocationOptions options;
};

void allocate_buffers(const AllocateArguments& arguments) {
  check_output(arguments.input, "the table of buffers", arguments.output);
  const BufferTable table = parse_buffer_table(read_text_file(arguments.input), arguments.input);
  const Interrupt interrupt;
  AllocationOptions options = arguments.options;
  options.effort = options.time_limit ? INT64_MAX : options.capacity ? effort_to_fit : effort_to_shrink;
  options.stop = interrupt.token();
  const Allocation result = allocate(table, options);

  if (options.capacity && result.lower_bound > *options.capacity) {
    throw DoesNotFit("the buffers do not fit ", format_count(*options.capacity), " B: they need at least ",
                     format_count(result.lower_bound), " B, and ", format_count(result.arena),
                     " B is enough");
  }
  if (options.capacity && result.arena > *options.capacity) {
    throw Error("the search stopped before it knew whether the buffers fit ", format_count(*options.capacity),
                " B; ", format_count(result.arena), " B is enough, and a longer --time-limit may find less");
  }
  write_file(arguments.output, to_csv(table, result.addresses));
  fmt::print("buffers  {}\npeak     {} B\narena    {} B, {}\n", format_count(std::ssize(table.rows)),
             format_count(result.peak), format_count(result.arena),
             result.proven_least() ? "proven least"
                                   : fmt::format("and none is below {} B", format_count(result.lower_bound)));
}

}  // namespace

void add_allocate_command(CLI::App& app) {
  const auto arguments = std::make_shared<AllocateArguments>();
  CLI::App& command = *app.add_subcommand("allocate", "Give offsets to buffers whose lifetimes are known");
  command.add_option("buffers", arguments->input, "A CSV file with the columns id, lower, upper and size")
      ->required()
      ->type_name("FILE");
  add_path_option(command, "-o,--output", arguments->output, "Where to write it again, with an offset column")
      ->required();
  add_size_option(command, "--capacity", arguments->options.capacity,
                  "Accept any arena up to this size, instead of seeking the least");
  add_time_limit_option(command, arguments->options.time_limit);
  command.callback([arguments] { allocate_buffers(*arguments); });
}

}  // namespace sluice::cli
