#pragma once

#include <iterator>
#include <memory>

#include "sluice/schedule.h"

namespace sluice {

/// A box of a tensor, and where it lies. Position x on axis i is at
/// `(start[i] + x - box[i].begin) mod shape[i]` in the buffer, so a box may wrap around a ring.
struct Operand {
  TensorId tensor = -1;
  Box box;           ///< Clipped to the tensor. It is empty if the step reads only padding.
  Shape pad_before;  ///< What the clipping took off, per axis.
  Shape pad_after;
  int buffer = -1;  ///< An index into Schedule::buffers.
  RegionId region = 0;
  Bytes address = 0;  ///< Of the buffer's slot.
  Shape shape;        ///< Of the buffer's slot.
  Shape start;
};

struct Step {
  enum class Kind {
    run,   ///< Compute `box` of `part`.
    copy,  ///< Move inputs[0] to outputs[0], on behalf of `part`.
  };

  Kind kind = Kind::run;
  int plan = 0;
  PartId part = 0;
  Box box;  ///< Of the part's space.
  Shape block;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  /// Set when the reduction axis, the last of `box`, is striped. The step that starts at 0 on that axis
  /// clears the accumulators, and only the one that reaches its end writes the output.
  std::optional<Operand> accumulator;
  std::optional<int> scratch;  ///< An index into Schedule::buffers.
};

/// A single pass over a schedule's steps, made as they are asked for. The schedule must outlive it.
class Steps {
 public:
  class Iterator {
   public:
    using value_type = Step;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Steps& steps) : steps_(&steps), step_(steps.next()) {}
    const Step& operator*() const { return *step_; }
    Iterator& operator++() { return *this = Iterator(*steps_); }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return step_ == nullptr; }

   private:
    Steps* steps_;
    const Step* step_;
  };

  explicit Steps(const Schedule& schedule);
  Steps(Steps&&) noexcept;
  Steps& operator=(Steps&&) noexcept;
  ~Steps();

  /// The next step, valid until the next call, or null after the last.
  const Step* next();

  Iterator begin() { return Iterator(*this); }
  std::default_sentinel_t end() const { return {}; }

 private:
  class Walk;
  std::unique_ptr<Walk> walk_;
};

/// The expansion of the schedule's loop nests.
inline Steps steps(const Schedule& schedule) { return Steps(schedule); }
Steps steps(Schedule&&) = delete;

}  // namespace sluice
