#pragma once

#include <string>

#include "sluice/json.h"
#include "sluice/model.h"
#include "sluice/schedule.h"
#include "sluice/shape_range.h"

// Schedules as JSON; see docs/schedule-file.md.

namespace sluice {

inline constexpr int schedule_file_version = 1;

/// How a schedule's graph came from its model file.
struct ModelSettings {
  bool external_inputs = false;
  bool external_outputs = false;
  std::vector<std::string> keep;
  InputRanges shapes;

  /// Options that read the model at its largest shapes.
  ReadOptions read_options() const;
  bool operator==(const ModelSettings&) const = default;
};

/// Settings under which the graph's file is read as this graph, whatever shapes the file leaves open.
ModelSettings settings_of(const Graph& graph);

/// Sixteen hex digits that change with anything about a graph that a schedule rests on. Names and the values
/// of weights are left out.
std::string fingerprint(const Graph& graph);

/// The text of a schedule file. The target is written out in full.
std::string to_json(const Schedule& schedule, const ModelSettings& settings = {});

/// A schedule file that has yet to meet its graph. Each call throws InputError, with the place, if the file
/// is malformed.
class ScheduleFile {
 public:
  /// `source` names the text in errors.
  ScheduleFile(std::string_view text, std::string source)
      : ScheduleFile(parse_json(text, std::move(source))) {}
  explicit ScheduleFile(JsonValue root);

  ModelSettings settings() const;

  /// None if a file written by hand leaves it out.
  std::optional<Target> target() const;

  /// Whether it gives only choices, so that `schedule` works out the buffers and their addresses.
  bool choices_only() const { return !root_.find("buffers"); }

  /// The schedule, with any figure that the file leaves out worked out afresh, and yet to be verified. Throws
  /// ScheduleError if it was made for another graph, or if its choices cannot be followed.
  Schedule schedule(std::shared_ptr<const Graph> graph, std::shared_ptr<const Target> target) const;

 private:
  JsonValue root_;
};

}  // namespace sluice
