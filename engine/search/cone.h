#pragma once

#include "engine/search/closed_plans.h"
#include "engine/search/waist.h"
#include "sluice/schedule.h"

namespace sluice::detail {

/// One value for each tensor that a plan is waiting for, the one that is made last coming first.
template <class T>
using PerOpen = boost::container::static_vector<T, max_open_limit>;

/// A bit for each tensor in a cone whose region is a choice. It is set if that is not the fast region.
using AwayBits = std::uint64_t;

/// A way for a closed plan's output to share bytes with an input.
struct Saving {
  Reuse reuse = Reuse::none;
  TensorId tensor = -1;
  AwayBits needs_fast = 0;
  Bytes bytes = 0;  ///< Less the staging for the delay, but not that for the stripe itself.
};

/// One part of a cone, and what holds for every plan that starts with it.
struct Level {
  struct Input {
    int slot = -1;  ///< Among the tensors that are open once this part is in. None if no plan can make it.
    AwayBits bit = 0;
  };

  int position = 0;
  PartId id = 0;
  const PartFacts* part = nullptr;
  const Tensor* output = nullptr;  ///< Null for the last part.
  Bytes whole_bytes = 0;           ///< Of that output.
  bool escapes = false;            ///< Its output is needed after the plan.
  bool alone = false;              ///< No other tensor was open, so it may choose its own rows.
  AwayBits output_bit = 0;
  PerOperand<Input> inputs;
  int open = 0;
  PerOpen<int> carried;        ///< The new slots of the tensors that stay open.
  AwayBits new_bits = 0;       ///< Of the tensors that no later part reads.
  AwayBits slow_bits = 0;      ///< Must be set for the plan to close here.
  AwayBits boundary_bits = 0;  ///< Of all the tensors that a plan starting here takes from outside.
  Waist waist;                 ///< The cut before it.
  boost::container::small_vector<Saving, 2> savings;  ///< The largest first.
};

/// The parts that can be in a plan that ends at one position: the last, then each one before it.
class Cone {
 public:
  /// Reuses its storage.
  void build(const Sequence& sequence, int end, const SearchSpace& space);
  /// The levels that `build` would give. It spoils what has been built.
  int depth(const Sequence& sequence, int end, const SearchSpace& space);

  std::vector<Level> levels;
  std::vector<TensorId> placed;  ///< The tensor of each of the AwayBits.
  AwayBits spillable_bits = 0;
  Spilled spillable_outputs;  ///< Of the last part.

 private:
  AwayBits bit_of(TensorId tensor) const;
  void add_level(const Sequence& sequence, int position, int first);
  void add_savings(const Sequence& sequence, const Trail* trail);

  std::vector<TensorId> boundary_;  ///< The activations that the levels so far read but do not make.
  std::vector<TensorId> open_;
  std::vector<Waist> waists_;
};

/// What the open tensors are asked for once `level` is in. `ask(input)` says what it asks of one input, and
/// `join` puts two demands on one tensor together.
template <class T, class Ask, class Join>
PerOpen<T> prepend(const Level& level, const PerOpen<T>& before, Ask ask, Join join) {
  PerOpen<T> after(level.open);
  unsigned known = 0;
  for (int i = 0; i < level.carried.size(); ++i) {
    after[level.carried[i]] = before[i + 1];
    known |= 1U << level.carried[i];
  }
  for (int i = 0; i < level.inputs.size(); ++i) {
    const int slot = level.inputs[i].slot;
    if (slot < 0) continue;
    after[slot] = (known >> slot & 1) != 0 ? join(after[slot], ask(i)) : ask(i);
    known |= 1U << slot;
  }
  return after;
}

/// The same for one loop, which moves the level's part by `made`.
inline PerOpen<Tiling> asked_after(const Level& level, const Tiling& made, const PerOpen<Tiling>& before) {
  return prepend(
      level, before, [&](int i) { return through(made, level.part->model.part.propagators[i]); }, hull);
}

inline bool any_moves(const PerOpen<Tiling>& tilings) {
  return std::any_of(tilings.begin(), tilings.end(), [](const Tiling& tiling) { return tiling.moves(); });
}

}  // namespace sluice::detail
