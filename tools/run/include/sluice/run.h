#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sluice/array.h"
#include "sluice/schedule.h"

namespace sluice {

/// Runs a schedule on this processor by following sluice::steps, in arenas of exactly the claimed sizes.
/// One executor serves one thread at a time.
class Executor {
 public:
  /// Throws InputError, naming every part that has no kernel.
  explicit Executor(Schedule schedule);
  Executor(Executor&&) noexcept;
  Executor& operator=(Executor&&) noexcept;
  ~Executor();

  /// Takes an array for each of Graph::inputs and gives one for each of Graph::outputs, with their axes in
  /// the source model's order. State starts with its contents, or else at zero, and carries over from run to
  /// run. Throws InputError for the wrong count, type or shape, and ScheduleError for a step that leaves its
  /// arena.
  std::vector<Array> run(std::span<const Array> inputs);

  /// What the last run left in a kept tensor, a state or an output.
  Array read(TensorId tensor) const;

  /// Sets a state for the next run.
  void write(TensorId state, const Array& value);

 private:
  class Machine;
  std::unique_ptr<Machine> machine_;
};

/// Throws InputError unless there is an array of the right type and shape for each of Graph::inputs.
void check_inputs(const Graph& graph, std::span<const Array> inputs);

/// One run of a new Executor.
inline std::vector<Array> run(const Schedule& schedule, std::span<const Array> inputs) {
  return Executor(schedule).run(inputs);
}

}  // namespace sluice
