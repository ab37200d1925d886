#pragma once

#include <optional>

#include "engine/cascade/timeline.h"
#include "sluice/target.h"

namespace sluice::detail {

/// Follows a plan from its last part to its first, and knows how far behind the output each input is
/// still being read.
class Trail {
 public:
  /// The plan ends at `last`, and its outermost loop is on the output's `row_axis`.
  Trail(const Timeline& timeline, const Target& target, int last);

  /// Takes in the part at `position`: first the last part, then each one before it.
  void prepend(int position);

  /// The rows that must wait if the output is to replace `input`, or none if it cannot.
  std::optional<std::int64_t> delay(TensorId input) const;

 private:
  /// Once the output has r rows, no step reads the tensor below `r * scale + offset` on `axis`.
  struct Edge {
    TensorId tensor = -1;
    int axis = -1;  ///< Negative if there is no such bound.
    std::int64_t scale = 1;
    std::int64_t offset = 0;
  };

  const Edge* find(TensorId tensor) const;

  const Timeline& timeline_;
  const Target& target_;
  std::vector<Edge> edges_;  ///< The output's comes first.
};

/// The first axis that has more than one position: its rows lie one after another. -1 if there is none.
int row_axis(const Shape& shape);

/// The bytes that staging takes for `rows` rows of a tensor.
Bytes row_bytes(const Tensor& tensor, std::int64_t rows, const Target& target);

/// Which tensors may share bytes, given that all of them are in the fast region.
///
/// The pieces of a split or concat view lie side by side, so whatever shares bytes with one of them must not
/// be larger. Plans are chosen one by one, so these rules hold whether or not the view is chosen.
class ReuseRules {
 public:
  ReuseRules(const Timeline& timeline, const Target& target);

  /// Whether the part at `position` can be a view.
  bool view(int position) const { return views_[position]; }
  /// Whether the part at `position` can write straight over `input`.
  bool in_place(int position, TensorId input) const;
  /// Whether the output of a plan that ends at `last` may replace `input`, if the Trail allows.
  bool overwrite(int last, TensorId input) const;

  /// The one fact about a tensor that depends on the order of later parts.
  bool packed(TensorId tensor) const { return packed_[tensor]; }

  /// The bytes that a view saves while it is the current plan.
  Bytes view_saving(int position) const;

 private:
  Sharing sharing_at(int position) const;
  bool dies(TensorId tensor, int position) const;
  bool can_view(int position) const;
  bool aliases(int position) const;

  const Timeline& timeline_;
  const Target& target_;
  std::vector<bool> views_;
  std::vector<bool> cut_out_;  ///< May lie inside a larger tensor that a slice or split viewed.
  std::vector<bool> split_;    ///< May have the other outputs of a split beside it.
  std::vector<bool> packed_;   ///< May have the other inputs of a concat beside it.
};

}  // namespace sluice::detail
