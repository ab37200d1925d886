#include <numeric>
#include <utility>

#include "engine/partition/pieces.h"
#include "engine/partition/strategies.h"

namespace sluice::partitioner {
namespace {

/// Glow's memory-bound partitioner: walk forward, cut where a device is full, move parts back, and merge.
class Filler {
 public:
  Filler(const Job& job, int favourite)
      : job_(job),
        tally_(job.graph),
        uses_(job.graph),
        preference_(job.backends()),
        ranks_(job.flow.size(), -1) {
    std::iota(preference_.begin(), preference_.end(), 0);
    std::rotate(preference_.begin(), preference_.begin() + favourite, preference_.begin() + favourite + 1);
    for (PartId id = 0; id < job.flow.size(); ++id) demote(id);
    const auto levels = job.flow.levels(job.graph);
    for (auto level = levels.rbegin(); level != levels.rend(); ++level) {
      forward_.insert(forward_.end(), level->begin(), level->end());
    }
  }

  std::vector<Piece> pieces() {
    std::vector<Piece> pieces = cut();
    std::vector<int> owners(job_.flow.size());
    for (int id = 0; id < pieces.size(); ++id) {
      for (const PartId part : pieces[id].parts) owners[part] = id;
    }
    // Parts only move to earlier pieces and pieces merge into later ones, so one pass of each is enough.
    for (int id = 0; id < pieces.size(); ++id) attract_users(pieces, owners, id);
    for (int id = 0; id < pieces.size(); ++id) merge_into_user(pieces, owners, id);
    std::erase_if(pieces, [](const Piece& piece) { return piece.parts.empty(); });
    return pieces;
  }

  /// Sends a part to the next back end that runs it. False if there is none.
  bool demote(PartId id) {
    for (int rank = ranks_[id] + 1; rank < preference_.size(); ++rank) {
      if (!job_.runs(preference_[rank], id)) continue;
      ranks_[id] = rank;
      return true;
    }
    return false;
  }

  /// Demotes the last parts of a back end until they have freed this much. False if none can go.
  bool relieve(int backend, Bytes bytes) {
    bool any = false;
    for (auto at = forward_.rbegin(); at != forward_.rend() && bytes > 0; ++at) {
      if (preference_[ranks_[*at]] != backend || !demote(*at)) continue;
      any = true;
      bytes -= tally_.of({&*at, 1}).total(job_.system.contexts);
    }
    return any;
  }

 private:
  std::vector<Piece> cut() {
    std::vector<Piece> singles;
    for (const PartId id : forward_) singles.push_back({preference_[ranks_[id]], {id}});
    std::vector<Piece> pieces;
    for (const std::vector<Piece>& stretch : stretches(job_.flow, std::move(singles))) {
      for (std::span rest = stretch; !rest.empty();) {
        const std::size_t length = longest_fitting(rest);
        pieces.push_back(united(rest.first(length)));
        rest = rest.subspan(length);
      }
    }
    return pieces;
  }

  /// A footprint shrinks again where outputs do, so this looks on until the constants alone are too many.
  std::size_t longest_fitting(std::span<const Piece> singles) {
    const int backend = singles[0].backend;
    std::size_t longest = 1;
    tally_.clear();
    for (std::size_t i = 0; i < singles.size(); ++i) {
      tally_.add(singles[i].parts[0]);
      Footprint lasting = tally_.footprint();
      if (job_.holds(backend, lasting)) longest = i + 1;
      lasting.outputs = 0;
      if (!job_.holds(backend, lasting)) break;
    }
    return longest;
  }

  bool shares_storage(const Part& part) const {
    return std::ranges::any_of(part.inputs, [&](TensorId id) {
      return uses_.producer[id] == Uses::none && uses_.consumers[id].size() > 1;
    });
  }

  /// The bytes that a part makes for readers outside a set.
  Bytes exported(PartId part, const PartSet& set) const {
    Bytes bytes = 0;
    for (const TensorId id : job_.graph.parts[part].outputs) {
      if (!std::ranges::all_of(uses_.consumers[id], [&](PartId to) { return has_part(set, to); })) {
        bytes += tally_.bytes(id);
      }
    }
    return bytes;
  }

  /// Takes in parts that read from this piece alone, where that sends no more bytes between pieces.
  void attract_users(std::vector<Piece>& pieces, std::vector<int>& owners, int id) {
    Piece& piece = pieces[id];
    tally_.of(piece.parts);
    for (bool moved = true; std::exchange(moved, false);) {
      for (const PartId user : job_.flow.exclusive_out_users(piece.parts)) {
        Piece& from = pieces[owners[user]];
        if (from.backend != piece.backend || shares_storage(job_.graph.parts[user])) continue;
        const Bytes before = tally_.footprint().outputs;
        tally_.add(user);
        if (!job_.holds(piece.backend, tally_.footprint()) ||
            tally_.footprint().outputs - exported(user, from.parts) > before) {
          tally_.remove(user);
          continue;
        }
        std::erase(from.parts, user);
        piece.parts.insert(std::ranges::lower_bound(piece.parts, user), user);
        owners[user] = id;
        moved = true;
      }
    }
  }

  void merge_into_user(std::vector<Piece>& pieces, std::vector<int>& owners, int id) {
    const PartSet users = job_.flow.out_users(pieces[id].parts);
    if (users.empty()) return;
    const int other = owners[users[0]];
    if (pieces[other].backend != pieces[id].backend ||
        std::ranges::any_of(users, [&](PartId user) { return owners[user] != other; })) {
      return;
    }
    Piece both = united(std::array{pieces[id], pieces[other]});
    if (!job_.holds(both.backend, tally_.of(both.parts))) return;
    for (const PartId part : std::exchange(pieces[id].parts, {})) owners[part] = other;
    pieces[other] = std::move(both);
  }

  const Job& job_;
  FootprintTally tally_;
  Uses uses_;
  std::vector<int> preference_;  ///< Back ends.
  std::vector<int> ranks_;       ///< Per part, a position in `preference_`.
  std::vector<PartId> forward_;
};

/// Cuts a piece that does not fit into pieces that do, and single parts that do not.
std::vector<Piece> break_up(Estimator& estimator, const Piece& piece) {
  std::vector<Piece> singles;
  for (const PartId id : piece.parts) singles.push_back({piece.backend, {id}});
  return join(estimator, singles, Join::if_it_fits);
}

}  // namespace

std::vector<Piece> first_filling(const Job& job, int favourite) { return Filler(job, favourite).pieces(); }

Split fill_devices(const Job& job, Estimator& estimator, int favourite) {
  Filler filler(job, favourite);
  while (true) {
    const std::vector<Piece> whole = filler.pieces();
    estimator.prepare(whole);
    Split split;
    bool demoted = false;
    for (const Piece& piece : whole) {
      for (Piece& fragment : break_up(estimator, piece)) {
        if (estimator(fragment).shortfall) {
          // The whole piece lacks less than the part alone, which has no cascade to shrink its operands.
          if (!filler.demote(fragment.parts[0])) return {.shortfall = estimator(piece).shortfall};
          demoted = true;
        }
        split.pieces.push_back(std::move(fragment));
      }
    }
    if (demoted) continue;
    const std::optional<Overflow> overflow = assign_devices(job, estimator, split.pieces);
    if (!overflow) return split;
    if (!filler.relieve(overflow->backend, overflow->bytes)) return {.shortfall = overflow->shortfall};
  }
}

}  // namespace sluice::partitioner
