#include "tests/fuzz/readers.h"

#include <unistd.h>

#include <fstream>

#include "sluice/array.h"
#include "sluice/buffer_table.h"
#include "sluice/export.h"
#include "sluice/model_file.h"
#include "sluice/partitioning_file.h"
#include "sluice/schedule_file.h"
#include "sluice/system_file.h"
#include "sluice/table_file.h"
#include "sluice/targets.h"
#include "sluice/verify.h"

// Where a format is also written, what was read must survive being written and read again.

namespace sluice::testing {
namespace {

void require(bool holds, const char* what) {
  if (!holds) throw InternalError(what);
}

/// Runs a step whose input Sluice wrote or accepted, so that a refusal is a fault.
auto trusted(const auto& step) try { return step(); } catch (const InputError& error) {
  throw InternalError("Sluice refused its own output: ", error.what());
}

/// An empty folder of this process's own, for the readers that take paths.
const std::filesystem::path& scratch_folder() {
  static const struct Folder {
    Folder() { std::filesystem::create_directory(path); }
    ~Folder() { std::filesystem::remove_all(path); }
    std::filesystem::path path =
        std::filesystem::temp_directory_path() / ("sluice-fuzz-" + std::to_string(getpid()));
  } folder;
  return folder.path;
}

template <ModelFormat format>
void model(std::string_view bytes) {
  read_model(format, std::string(bytes), {}, scratch_folder() / "model");
}

void exported(std::string_view bytes) { export_for_micro(std::string(bytes)); }

/// What the seeds of schedules and partitionings were made for.
const std::shared_ptr<const Graph>& seed_graph() {
  static const auto graph =
      std::make_shared<const Graph>(read_model(SLUICE_SEEDS_DIR "/part_graph/operators.json").graph);
  return graph;
}

void schedule(std::string_view bytes) try {
  static const Target usual = find_target({});
  const ScheduleFile file(bytes, "schedule");
  file.settings().read_options();
  verify(file.schedule(seed_graph(), std::make_shared<const Target>(file.target().value_or(usual))));
} catch (const ScheduleError&) {
  // It was read, and does not hold.
}

void partitioning(std::string_view bytes) try {
  static const System pair = find_system(SLUICE_SEEDS_DIR "/system/pair.json");
  verify(read_partitioning(parse_json(bytes, "partitioning"), *seed_graph(), pair));
} catch (const ScheduleError&) {
  // It was read, and does not hold.
}

void target(std::string_view bytes) {
  const std::string written = target_json(read_target(parse_json(bytes, "target")));
  require(trusted([&] { return target_json(read_target(parse_json(written, "copy"))); }) == written,
          "the target changed");
}

void ini(std::string_view bytes) {
  const std::filesystem::path path = scratch_folder() / "vela.ini";
  std::filesystem::remove(path);  // Some file systems wait for the disk when a file is written over.
  std::ofstream(path, std::ios::binary) << bytes;
  find_target(
      {.accelerator_config = bytes.size() % 2 == 0 ? "ethos-u55-128" : "ethos-u65-256", .config = {path}});
}

void system(std::string_view bytes) {
  // A system may name target files. Without these two characters, they can only be in the empty folder.
  if (bytes.find_first_of("/\\") != bytes.npos) throw InputError("it may name a file elsewhere");
  read_system(parse_json(bytes, "system"), {.folder = scratch_folder()});
}

void tables(std::string_view bytes) {
  to_json(place_tables(read_table_problem(parse_json(bytes, "tables")), TableMethod::two_phase));
}

void csv(std::string_view bytes) {
  const BufferTable table = parse_buffer_table(bytes, "table");
  const Allocation first = allocate(table.requests, {.effort = 200});
  require(first.lower_bound <= first.arena, "the arena is below its lower bound");
  // Once they are in the table, the addresses are checked for collisions.
  if (first.arena > Bytes{1} << 40) return;
  const Allocation again =
      trusted([&] { return allocate(parse_buffer_table(to_csv(table, first.addresses), "copy").requests); });
  require(again.addresses == first.addresses, "the addresses changed");
}

void npy(std::string_view bytes) {
  const Array array = parse_npy(bytes);
  require(trusted([&] { return parse_npy(to_npy(array)); }) == array, "the array changed");
}

constexpr Reader all_readers[] = {
    {"tflite", model<ModelFormat::tflite>},
    {"part_graph", model<ModelFormat::part_graph>},
    {"onnx", model<ModelFormat::onnx>},
    {"export", exported},
    {"schedule", schedule},
    {"partitioning", partitioning},
    {"target", target},
    {"ini", ini},
    {"system", system},
    {"tables", tables},
    {"csv", csv},
    {"npy", npy},
};

}  // namespace

bool Reader::accepts(std::string_view bytes) const try {
  read(bytes);
  return true;
} catch (const InputError&) {
  return false;
}

std::span<const Reader> readers() { return all_readers; }

}  // namespace sluice::testing
