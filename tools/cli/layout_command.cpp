#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "sluice/layout.h"
#include "tools/cli/commands.h"

namespace sluice::cli {
namespace {

struct LayoutOptions {
  std::string format;
  std::string range;
  std::string letters;
  int c0 = 0;
  bool json = false;
};

void print_layout(const LayoutOptions& options) {
  const ShapeRange range = parse_shape_range(options.range);
  Layout layout;
  try {
    layout = layout_named(options.format);
  } catch (const InputError& error) {
    fmt::print(stderr, "sluice: warning: the range is unchanged, as {}\n", error.what());
  }
  if (options.c0 != 0) layout.c0 = options.c0;
  const char* comma = options.json ? "," : ", ";
  std::string text;
  for (const ExtentRange& axis : device_range(range, layout, options.letters)) {
    text += fmt::format("{}[{},{}]", text.empty() ? "" : comma, axis.min, axis.max);
  }
  fmt::print("[{}]\n", text);
}

}  // namespace

void add_layout_command(CLI::App& app) {
  auto options = std::make_shared<LayoutOptions>();
  CLI::App& command = *app.add_subcommand("layout", "Print a range of shapes in a device layout");
  command.add_option("FORMAT", options->format, "Such as NC1HWC0, FRACTAL_Z, NHCWB16 or NCHW8c")->required();
  command.add_option("RANGE", options->range, "N,C,H,W or N,C,D,H,W, such as 1,3..64,8..,8")->required();
  command.add_option("--c0", options->c0, "Channels in a block: 32 for 8-bit and 64 for 4-bit integers")
      ->default_str("16")
      ->check(CLI::Range(1, 1024));
  command.add_option("--letters", options->letters, "Which axes a short range gives, such as HW");
  command.add_flag("--json", options->json, "Print compact JSON");
  command.footer("Prints [min,max] for each device axis. A max of -1 is unbounded.");
  command.callback([options] { print_layout(*options); });
}

}  // namespace sluice::cli
