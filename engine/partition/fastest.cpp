#include "engine/partition/candidates.h"
#include "engine/partition/names.h"
#include "engine/partition/pieces.h"
#include "engine/partition/strategies.h"

namespace sluice::partitioner {
namespace {

/// The price of a crowded back end's bytes starts at 2^-10 of the average cycles a byte, and doubles.
constexpr double first_price = 1.0 / 1024;
constexpr int max_price_rises = 24;

/// The least-cost cover. It knows only that each piece fits alone, so where the pieces of a back end do not
/// fit together, it charges for that back end's bytes and tries again.
class CoverSearch {
 public:
  CoverSearch(const Job& job, Estimator& estimator)
      : job_(job), estimator_(estimator), tally_(job.graph), prices_(job.backends()) {
    std::vector<Fusions> fusions(job.backends());
    job.services.for_each(fusions.size(), [&](std::size_t id) {
      fusions[id] = fuse(job.graph, job.flow, job.system.backends[id].fusion,
                         job.supported(static_cast<int>(id)), job.choices.max_candidates);
    });
    // Of equal candidates a cover takes the last, which should be that of the first back end.
    for (int backend = job.backends() - 1; backend >= 0; --backend) {
      complete_ &= fusions[backend].complete;
      for (PartSet& parts : fusions[backend].sets) {
        const Cycles expected = estimator.expected(backend, parts);
        candidates_.push_back({backend, std::move(parts), expected, expected == infeasible});
      }
    }
  }

  std::int64_t size() const { return std::ssize(candidates_); }

  Split run() {
    for (int rises = 0;; ++rises) {
      const Cover cover = least_cover(job_.flow, candidates_,
                                      {.prune = job_.choices.prune,
                                       .estimate = [this](auto candidates) { estimate(candidates); },
                                       .lazy = !job_.choices.cost});
      if (cover.cost == infeasible) return {.shortfall = uncovered()};
      Split split{.exact = cover.exact && complete_ && rises == 0 && job_.bounds_hold() &&
                           job_.choices.prune != Prune::full};
      for (const int id : cover.chosen)
        split.pieces.push_back({candidates_[id].backend, candidates_[id].parts});
      if (job_.choices.coalesce) split.pieces = coalesce(job_, estimator_, std::move(split.pieces));
      const std::optional<Overflow> overflow = assign_devices(job_, estimator_, split.pieces);
      if (!overflow) return split;
      if (job_.backends() == 1 || rises == max_price_rises) return {.shortfall = overflow->shortfall};
      raise_price(overflow->backend, split.pieces);
    }
  }

 private:
  Cycles rent(const Candidate& candidate, double price) {
    if (price == 0) return 0;
    const auto bytes = static_cast<double>(tally_.of(candidate.parts).total(job_.system.contexts));
    return static_cast<Cycles>(std::min(price * bytes, 0x1p52));
  }

  void raise_price(int backend, std::span<const Piece> pieces) {
    double bytes = 1;
    for (const Piece& piece : pieces) bytes += static_cast<double>(estimator_(piece).footprint.total());
    const double before = prices_[backend];
    prices_[backend] =
        before > 0 ? 2 * before : first_price * static_cast<double>(estimator_.cycles(pieces) + 1) / bytes;
    for (Candidate& candidate : candidates_) {
      if (candidate.backend != backend) continue;
      candidate.cost = add_costs(candidate.cost, rent(candidate, prices_[backend]) - rent(candidate, before));
    }
  }

  void estimate(std::span<Candidate* const> candidates) {
    // In batches, so that a stop request is soon seen.
    constexpr std::size_t batch = 1024;
    std::vector<Piece> pieces;
    for (const Candidate* candidate : candidates) pieces.push_back({candidate->backend, candidate->parts});
    bool stopped = false;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      if (i % batch == 0 && !(stopped = job_.services.stop.stop_requested())) {
        estimator_.prepare(std::span(pieces).subspan(i, std::min(batch, pieces.size() - i)));
      }
      Candidate& candidate = *candidates[i];
      candidate.cost =
          stopped ? infeasible
                  : job_.revised(candidate.cost, add_costs(estimator_(pieces[i]).cycles(),
                                                           rent(candidate, prices_[candidate.backend])));
    }
  }

  /// Blames the first part that is in no candidate that fits, by the candidate that comes closest.
  Shortfall uncovered() {
    std::vector<bool> covered(job_.flow.size());
    for (const Candidate& candidate : candidates_) {
      for (const PartId id : candidate.parts) covered[id] = covered[id] || candidate.cost < infeasible;
    }
    const auto part =
        static_cast<PartId>((std::ranges::find(covered, false) - covered.begin()) % covered.size());
    std::optional<Shortfall> closest;
    for (const Candidate& candidate : candidates_) {
      if (!has_part(candidate.parts, part)) continue;
      const std::optional<Shortfall>& shortfall = estimator_({candidate.backend, candidate.parts}).shortfall;
      if (shortfall && (!closest || shortfall->missing < closest->missing)) closest = shortfall;
    }
    return closest.value_or(
        Shortfall{describe_operator(job_.graph.parts[part]), "any back end under its fusion rules"});
  }

  const Job& job_;
  Estimator& estimator_;
  FootprintTally tally_;
  std::vector<Candidate> candidates_;
  std::vector<double> prices_;  ///< Per back end, in cycles a byte.
  bool complete_ = true;
};

/// The least that the pieces are expected to cost, each on the back end that suits it best.
Cycles best_hope(const Job& job, Estimator& estimator, std::span<const Piece> pieces) {
  Cycles sum = 0;
  for (const Piece& piece : pieces) {
    Cycles least = job.shares(piece.backend, piece.parts);
    if (const Cycles whole = estimator.expected(piece.backend, piece.parts); whole < infeasible)
      least = whole;
    for (int backend = 0; backend < job.backends(); ++backend) {
      if (job.runs(backend, piece.parts)) least = std::min(least, estimator.expected(backend, piece.parts));
    }
    sum = add_costs(sum, least);
  }
  return sum;
}

/// Moves whole pieces to back ends that run them sooner, such as one too small to be worth a launch.
void rehome(const Job& job, Estimator& estimator, Split& split) {
  std::vector<Piece> pieces = split.pieces;
  for (Piece& piece : pieces) {
    for (Piece rival{0, piece.parts}; rival.backend < job.backends(); ++rival.backend) {
      const Cycles cycles = estimator(piece).cycles();
      if (job.runs(rival.backend, piece.parts) && estimator.expected(rival.backend, piece.parts) < cycles &&
          estimator(rival).cycles() < cycles) {
        piece = rival;
      }
    }
  }
  pieces = coalesce(job, estimator, std::move(pieces));
  if (!assign_devices(job, estimator, pieces)) split.pieces = std::move(pieces);
}

}  // namespace

Split fastest_split(const Job& job, Estimator& estimator, std::int64_t& candidates) {
  CoverSearch search(job, estimator);
  candidates += search.size();
  Split best = search.run();
  const auto has_patterns = [](const Backend& backend) { return !backend.fusion.patterns.empty(); };
  if (!job.choices.coalesce || std::ranges::any_of(job.system.backends, has_patterns)) return best;

  // A cover pays for launches and transfers that coalescing then removes, and its pieces may be too shallow
  // for the cascade that fits. So plain fillings can beat it.
  const bool exact = best && best.exact;
  for (int favourite = 0; favourite < job.backends(); ++favourite) {
    const Cycles to_beat = best ? estimator.cycles(best.pieces) : infeasible;
    if (best && best_hope(job, estimator, first_filling(job, favourite)) >= to_beat) continue;
    Split filled = fill_devices(job, estimator, favourite);
    if (filled) rehome(job, estimator, filled);
    if (filled ? estimator.cycles(filled.pieces) < to_beat : !best && favourite == 0)
      best = std::move(filled);
  }
  best.exact = exact;
  return best;
}

}  // namespace sluice::partitioner
