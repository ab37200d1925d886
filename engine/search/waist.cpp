#include "engine/search/waist.h"

namespace sluice::detail {

Waist::Waist(const Sequence& sequence, int first, int cut, int end, TensorId tensor) {
  const TensorFacts& facts = sequence.problem.tensors[tensor];
  // Such a tensor gains from staying inside a plan, however small it is.
  if (facts.placement == Placement::slow) return;
  bytes_ = facts.bytes;
  const Bytes output = sequence.output_bytes(end, false);
  const auto alive = [&](int at) { return sequence.live[at] + sequence.spillable[at]; };
  // Replacing a large input can beat starting from a small one. That counts only for the plan's narrowest
  // cut, or else every large tensor would lead on to the one before.
  bool narrowest = true;
  for (int later = cut + 1; later <= end + 1 && narrowest; ++later) narrowest = alive(later) > alive(cut);
  const auto saving = [&](Bytes input) { return narrowest && input >= output ? output : 0; };
  Bytes rows = 0;
  for (int start = cut - 1; start >= first && sequence.operands[start].row > 0 && widths_[0] <= 1; --start) {
    // A plan that starts there holds a row of each output in between, as wide as its bands.
    rows += sequence.operands[start].row;
    const Bytes gain = alive(cut) - alive(start);
    const Bytes overwriting = gain - saving(bytes_) + saving(sequence.operands[start].largest_input);
    narrowest = narrowest && gain < 0;
    widths_[0] = std::max(widths_[0], static_cast<double>(gain) / static_cast<double>(rows));
    widths_[1] =
        std::max({widths_[1], widths_[0], static_cast<double>(overwriting) / static_cast<double>(rows)});
  }
}

}  // namespace sluice::detail
