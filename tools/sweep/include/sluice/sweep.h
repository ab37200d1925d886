#pragma once

#include <filesystem>
#include <functional>
#include <variant>

#include "sluice/model.h"
#include "sluice/plan.h"

namespace sluice {

/// A model file, or a model that is already in memory. Weights are never needed.
using SweepModel = std::variant<std::filesystem::path, Model>;

struct SweepOptions {
  std::vector<Target> targets;  ///< If there are none: a part graph's own, or else the default.
  std::vector<Bytes> budgets;   ///< If there are none, only the target's regions set a limit.
  /// Seeks only the least memory. Rows say whether that fits, and their cycles are not the least.
  bool quick = false;
  ReadOptions reading;
  SearchSpace space;
  std::optional<std::chrono::duration<double>> time_limit;  ///< For one model on one target.
  Threads threads;
  std::stop_token stop;  ///< Ends the sweep. Rows that it would cut short are left out.
};

/// One model on one target with one budget.
struct SweepRow {
  enum class Status {
    fits,          ///< The figures are those of the fastest schedule within the budget.
    does_not_fit,  ///< They are those of the smallest schedule, so `arena` is the least budget that works.
    stopped,       ///< A limit ended the search before it had found a fit. They are the smallest so far.
    error,         ///< There are none.
  };

  std::int64_t index = 0;  ///< The model's position in the sweep.
  std::string model;       ///< Its path, or its graph's name.
  std::string target;
  std::optional<Bytes> budget;
  Status status = Status::error;
  std::optional<Bytes> arena;
  std::optional<Bytes> memory;
  std::optional<Cycles> cycles;
  std::optional<double> seconds;  ///< The latency, where the target has a clock.
  bool exact = false;
  std::string largest;  ///< The tensor that takes most of the peak.
  std::string error;

  bool operator==(const SweepRow&) const = default;
};

/// Gives the next model, or nothing after the last.
using SweepSource = std::function<std::optional<SweepModel>()>;

/// Plans each model for each target and budget, side by side. `sink` gets the rows by model, then target,
/// then budget, whatever the number of threads, and only a few models are held at once. Each callback is
/// called on any thread, but one call at a time. A case that fails is a row; an exception from a callback
/// ends the sweep and reaches the caller.
void sweep(const SweepSource& source, const SweepOptions& options,
           const std::function<void(const SweepRow&)>& sink);

/// One model's rows, for those who spread the work themselves. It runs on the calling thread alone.
std::vector<SweepRow> sweep_model(std::int64_t index, const SweepModel& model, const SweepOptions& options);

enum class RowFormat { csv, json_lines };

/// JSON Lines for a name that ends in .jsonl, .ndjson or .json, and otherwise CSV.
RowFormat row_format_for(const std::filesystem::path& path);

/// What comes before the first row.
std::string format_header(RowFormat format);

/// One line. In CSV, text that a spreadsheet would take for a formula gets an apostrophe in front.
std::string format_row(const SweepRow& row, RowFormat format);

}  // namespace sluice
