// Prints the least memory of each model file on two chips, as CSV.
#include <sluice/sweep.h>
#include <sluice/targets.h>

#include <iostream>

int main(int argc, char** argv) {
  sluice::SweepOptions options;
  options.targets = {sluice::find_target({"cortex-m55"}), sluice::find_target({"ethos-u55-128"})};
  options.quick = true;

  int next = 1;
  const auto source = [&]() -> std::optional<sluice::SweepModel> {
    if (next == argc) return std::nullopt;
    return std::filesystem::path(argv[next++]);
  };
  sluice::sweep(source, options, [](const sluice::SweepRow& row) {
    std::cout << sluice::format_row(row, sluice::RowFormat::csv);
  });
}
