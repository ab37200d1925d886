#include <numeric>

#include "engine/partition/strategies.h"

namespace sluice::partitioner {
namespace {

/// The places where a stage may begin, at most. The host's callback gives no bounds, so it is asked about
/// every run between them, and they are fewer.
constexpr int max_cuts = 1024;
constexpr int max_host_cuts = 128;

/// Rounds of estimates: in all, where shares are only guides, and before the first pipeline that fits.
constexpr int max_rounds = 4096;
constexpr int max_guided_rounds = 32;
constexpr int max_fruitless_rounds = 128;

/// Positions in the order, from 0 to its end. Where there are too many, the narrowest of each few.
std::vector<PartId> choose_cuts(const Job& job, int limit) {
  const int parts = job.flow.size();
  const auto spacing = static_cast<int>(ceil_div(parts, limit));
  std::vector<PartId> cuts{0};
  FootprintTally before(job.graph);
  Bytes narrowest = 0;
  for (PartId id = 0; id + 1 < parts; ++id) {
    before.add(id);
    const Bytes width = before.footprint().outputs;
    if (id % spacing == 0) cuts.emplace_back();
    if (id % spacing == 0 || width < narrowest) {
      cuts.back() = id + 1;
      narrowest = width;
    }
  }
  cuts.push_back(parts);
  return cuts;
}

/// Finds the best pipeline by the costs known so far and bounds for the rest, estimates its stages, and
/// repeats until no bound promises a better one. A stage's cost is not monotonic in its length, since
/// transfers and arenas depend on where it is cut, so bisection would miss optima.
class PipelineSearch {
 public:
  PipelineSearch(const Job& job, Estimator& estimator)
      : job_(job),
        estimator_(estimator),
        owners_(job.system.device_backends()),
        cuts_(choose_cuts(job, job.choices.cost ? max_host_cuts : max_cuts)),
        tables_(job.backends()) {
    job.services.for_each(tables_.size(), [&](std::size_t id) { tabulate(static_cast<int>(id)); });
  }

  std::int64_t size() const {
    std::int64_t runs = 0;
    for (const Costs& table : tables_) {
      for (const std::vector<Cycles>& row : table.ending) runs += std::ssize(row);
    }
    return runs;
  }

  Split run() {
    if (job_.choices.cost || job_.choices.prune == Prune::none) estimate_all();
    Split best{.exact = false};
    Cycles least = infeasible;
    const int limit = job_.bounds_hold() ? max_rounds : max_guided_rounds;
    for (int round = 0; round < (least < infeasible ? limit : max_fruitless_rounds); ++round) {
      if (job_.services.stop.stop_requested()) break;
      const std::vector<Run> runs = solve();
      if (runs.empty() || slowest(runs) >= least) {
        best.exact = job_.bounds_hold() && std::ssize(cuts_) > job_.flow.size();
        break;
      }
      std::vector<Piece> pieces = estimate(runs);
      if (slowest(runs) < least) {
        least = slowest(runs);
        best.pieces = std::move(pieces);
      }
    }
    return best;
  }

 private:
  /// The parts between two cuts, on a device.
  struct Run {
    int device = 0;
    int begin = 0;
    int end = 0;
  };

  /// Of one back end.
  struct Costs {
    std::vector<std::vector<Cycles>> ending;  ///< By a run's end, then by its length less one, in cuts.
    std::vector<Cycles> before;               ///< The shares of all parts before each cut.
  };

  void tabulate(int backend) {
    Costs& table = tables_[backend];
    table.ending.resize(cuts_.size());
    table.before.resize(cuts_.size());
    FootprintTally tally(job_.graph);
    int first = 0;  // No run of this back end begins before it.
    for (int end = 1; end < cuts_.size(); ++end) {
      const PartSet last = parts(end - 1, end);
      table.before[end] = add_costs(table.before[end - 1], job_.shares(backend, last));
      if (!job_.runs(backend, last)) first = end;
      tally.clear();
      for (int begin = end - 1; begin >= first; --begin) {
        for (PartId id = cuts_[begin]; id < cuts_[begin + 1]; ++id) tally.add(id);
        const Footprint& footprint = tally.footprint();
        if (footprint.constants > job_.system.backends[backend].memory) break;
        table.ending[end].push_back(job_.holds(backend, footprint)
                                        ? add_costs(table.before[end] - table.before[begin],
                                                    job_.system.transfer_cycles(backend, footprint))
                                        : infeasible);
      }
    }
  }

  PartSet parts(int begin, int end) const {
    PartSet set(cuts_[end] - cuts_[begin]);
    std::iota(set.begin(), set.end(), cuts_[begin]);
    return set;
  }

  Cycles& cost(const Run& run) {
    return tables_[owners_[run.device]].ending[run.end][run.end - run.begin - 1];
  }

  Cycles slowest(std::span<const Run> runs) {
    Cycles most = 0;
    for (const Run& run : runs) most = std::max(most, cost(run));
    return most;
  }

  std::vector<Piece> estimate(std::span<const Run> runs) {
    std::vector<Piece> pieces;
    for (const Run& run : runs)
      pieces.push_back({owners_[run.device], parts(run.begin, run.end), run.device});
    estimator_.prepare(pieces);
    for (int i = 0; i < runs.size(); ++i)
      cost(runs[i]) = job_.revised(cost(runs[i]), estimator_(pieces[i]).cycles());
    return pieces;
  }

  void estimate_all() {
    for (int end = 1; end < cuts_.size() && !job_.services.stop.stop_requested(); ++end) {
      std::vector<Run> runs;
      for (int backend = 0; backend < job_.backends(); ++backend) {
        const int device = job_.system.first_device(backend);
        for (int length = 1; length <= tables_[backend].ending[end].size(); ++length) {
          runs.push_back({device, end - length, end});
        }
      }
      estimate(runs);
    }
  }

  /// Of equal pipelines, the one on the earliest devices. Empty if there is none.
  std::vector<Run> solve() const {
    const int last = static_cast<int>(cuts_.size()) - 1;
    std::vector<Cycles> least(last + 1, infeasible);  // For the parts before each cut, on the devices so far.
    least[0] = 0;
    std::vector<std::vector<int>> lengths(owners_.size(), std::vector<int>(last + 1));
    for (int device = 0; device < owners_.size(); ++device) {
      const Costs& table = tables_[owners_[device]];
      for (int end = last; end > 0; --end) {
        for (int length = 1; length <= table.ending[end].size(); ++length) {
          if (table.before[end] - table.before[end - length] >= least[end]) break;
          const Cycles cycles = std::max(least[end - length], table.ending[end][length - 1]);
          if (cycles >= least[end]) continue;
          least[end] = cycles;
          lengths[device][end] = length;
        }
      }
    }
    std::vector<Run> runs;
    for (int device = static_cast<int>(owners_.size()) - 1, end = last; device >= 0; --device) {
      const int length = lengths[device][end];
      if (length > 0) runs.insert(runs.begin(), {device, end - length, end});
      end -= length;
    }
    return runs;
  }

  const Job& job_;
  Estimator& estimator_;
  std::vector<int> owners_;
  std::vector<PartId> cuts_;
  std::vector<Costs> tables_;
};

}  // namespace

Split balanced_split(const Job& job, Estimator& estimator, std::int64_t& candidates) {
  PipelineSearch search(job, estimator);
  candidates += search.size();
  return search.run();
}

}  // namespace sluice::partitioner
