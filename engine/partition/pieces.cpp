#include "engine/partition/pieces.h"

#include "engine/partition/names.h"
#include "engine/partition/packing.h"
#include "engine/partition/waits.h"

namespace sluice::partitioner {
namespace {

bool may_join(Estimator& estimator, const Piece& whole, std::span<const Piece> pieces, Join rule) {
  const Estimate& estimate = estimator(whole);
  return !estimate.shortfall && (rule == Join::if_it_fits || estimate.cycles() <= estimator.cycles(pieces));
}

/// The part that takes most of a device's memory.
const Part& bulkiest(const Graph& graph, const PartSet& parts) {
  FootprintTally tally(graph);
  return graph.parts[std::ranges::max(parts, {}, [&](PartId id) { return tally.of({&id, 1}).total(); })];
}

}  // namespace

std::vector<std::vector<Piece>> stretches(const Dataflow& flow, std::vector<Piece> pieces) {
  std::vector<const PartSet*> sets;
  std::vector<int> backends;
  for (const Piece& piece : pieces) {
    sets.push_back(&piece.parts);
    backends.push_back(piece.backend);
  }
  std::vector<std::vector<Piece>> found;
  for (const int id : Waits(flow, sets).order(backends)) {
    if (found.empty() || found.back()[0].backend != backends[id]) found.emplace_back();
    found.back().push_back(std::move(pieces[id]));
  }
  return found;
}

Piece united(std::span<const Piece> pieces) {
  Piece whole{pieces[0].backend};
  for (const Piece& piece : pieces)
    whole.parts.insert(whole.parts.end(), piece.parts.begin(), piece.parts.end());
  std::ranges::sort(whole.parts);
  return whole;
}

std::vector<Piece> join(Estimator& estimator, std::span<const Piece> stretch, Join rule) {
  const Piece whole = united(stretch);
  if (stretch.size() == 1 || may_join(estimator, whole, stretch, rule)) return {whole};
  std::vector<Piece> pieces = join(estimator, stretch.first(stretch.size() / 2), rule);
  const auto middle = std::ssize(pieces) - 1;
  std::ranges::move(join(estimator, stretch.subspan(stretch.size() / 2), rule), std::back_inserter(pieces));
  const auto meeting = std::span(pieces).subspan(middle, 2);
  if (Piece both = united(meeting); may_join(estimator, both, meeting, rule)) {
    pieces[middle] = std::move(both);
    pieces.erase(pieces.begin() + middle + 1);
  }
  return pieces;
}

std::vector<Piece> coalesce(const Job& job, Estimator& estimator, std::vector<Piece> pieces) {
  const auto found = stretches(job.flow, std::move(pieces));
  std::vector<Piece> joined;
  for (const std::vector<Piece>& stretch : found) joined.push_back(united(stretch));
  estimator.prepare(joined);
  joined.clear();
  for (const std::vector<Piece>& stretch : found) {
    std::ranges::move(join(estimator, stretch, Join::if_no_slower), std::back_inserter(joined));
  }
  return joined;
}

std::optional<Overflow> assign_devices(const Job& job, Estimator& estimator, std::span<Piece> pieces) {
  estimator.prepare(pieces);
  for (int id = 0; id < job.backends(); ++id) {
    const Backend& backend = job.system.backends[id];
    std::vector<Piece*> own;
    std::vector<Item> items;
    for (Piece& piece : pieces) {
      if (piece.backend != id) continue;
      const Estimate& estimate = estimator(piece);
      own.push_back(&piece);
      items.push_back({estimate.footprint.total(job.system.contexts), estimate.cycles()});
    }
    const std::vector<Bytes> capacities(backend.devices, backend.memory);
    const Packing packing = pack(items, capacities);
    const int first = job.system.first_device(id);
    if (packing.overflow > 0) {
      const Leftover left = leftover(items, capacities, packing);
      return Overflow{
          id,
          packing.overflow,
          {describe_operator(bulkiest(job.graph, own[left.item]->parts)),
           "the memory of '" + job.system.device_name(first + left.device) + "'", left.missing, false}};
    }
    // The devices are equal, so they are numbered in the order in which they start.
    std::vector<int> numbers(backend.devices, -1);
    int next = first;
    for (int i = 0; i < own.size(); ++i) {
      int& number = numbers[packing.devices[i]];
      if (number < 0) number = next++;
      own[i]->device = number;
    }
  }
  return {};
}

}  // namespace sluice::partitioner
