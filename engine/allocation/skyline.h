#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "engine/allocation/problem.h"

namespace sluice::allocation {

/// A placement that is being built from the bottom up, with undo.
///
/// If items fit at all, they fit with each one resting on address 0 or on another. So every unplaced item
/// has a least address that is still open to it, and only two things can happen to it: it is placed there,
/// or it is postponed to the next address at which something could hold it up.
class Skyline {
 public:
  static constexpr Bytes full = std::numeric_limits<Bytes>::max() / 2;

  /// An item's bar in one section.
  struct Slab {
    int item;
    int bar;
    Bytes offset;
    Bytes size;
  };

  struct Section {
    Bytes floor = 0;  ///< No unplaced bar can start lower. `full` once there is none.
    Bytes slack = 0;  ///< The bytes above the floor that will stay empty.
    std::vector<Slab> slabs;
  };

  /// What a move did.
  struct Move {
    Range touched;                ///< The sections of every item that it affects.
    std::optional<int> overfull;  ///< A section that can no longer hold its bars.
  };

  /// Whether the lists of bars that meet each other are of a size worth building.
  static bool can_hold(const Problem& problem);

  Skyline(const Problem& problem, Bytes capacity);

  const std::vector<Section>& sections() const { return sections_; }
  bool placed(int item) const { return states_[item].placed != 0; }
  /// Its address, or the least that is open to it.
  Bytes address(int item) const { return states_[item].address; }
  bool supported(int item) const { return states_[item].support == states_[item].address; }
  /// An unplaced item that could still come to hold this one up at its present address.
  std::optional<int> possible_support(int item) const;
  /// Whether it could rest on what is placed without being in any other item's way. If so, there is no
  /// point in postponing it.
  bool uncontested(int item) const;

  Move place(int item);
  Move postpone(int item);

  std::size_t mark() const { return trail_.size(); }
  void undo(std::size_t mark);

 private:
  struct State {
    Bytes address = 0;
    Bytes support = 0;  ///< The highest address, up to `address`, at which it rests on something placed.
    Bytes placed = 0;
  };

  /// Two bars that are alive together. They collide unless one item is this far above the other.
  struct Conflict {
    int other;
    Bytes over;   ///< From the other's address up to this one's.
    Bytes under;  ///< From this one's address up to the other's.
  };

  void set(Bytes& field, Bytes value);
  Bytes resting_on(int item, const Conflict& conflict) const;
  void settle(int item, Bytes least);
  std::optional<int> update_sections(Range range, Bytes level);

  const Problem& problem_;
  Bytes capacity_;
  /// Pinned items and groups can hang over gaps. Otherwise all that is placed lies below all that is not.
  bool overhangs_ = false;
  std::vector<State> states_;
  std::vector<std::vector<Conflict>> conflicts_;
  std::vector<Section> sections_;
  std::vector<std::pair<Bytes*, Bytes>> trail_;
};

}  // namespace sluice::allocation
