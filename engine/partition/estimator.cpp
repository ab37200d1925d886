#include "engine/partition/estimator.h"

#include "engine/partition/likeness.h"
#include "engine/partition/names.h"
#include "sluice/assemble.h"
#include "sluice/error.h"

namespace sluice::partitioner {
namespace {

/// A full search of so few is quick.
constexpr int few_parts = 16;

Bytes room(const Backend& backend, RegionId region) {
  const Target& target = backend.target;
  return std::min(target.regions[region].size, region == target.fast_region ? backend.budget : unlimited);
}

/// A region that is too small for its arena: the fast one, if it is.
std::optional<RegionId> overfull(const Schedule& schedule, const Backend& backend) {
  const auto over = [&](RegionId id) { return schedule.arenas[id] > room(backend, id); };
  if (over(backend.target.fast_region)) return backend.target.fast_region;
  for (RegionId id = 0; id < schedule.arenas.size(); ++id) {
    if (over(id)) return id;
  }
  return {};
}

/// Most estimates are never chosen, so any addresses that fit will do.
bool place_quickly(Schedule& schedule, const Backend& backend) {
  assign_addresses(schedule, {.capacity = room(backend, backend.target.fast_region), .effort = 0});
  return !overfull(schedule, backend);
}

/// Whether an activation lies outside the fast region, where a cascade could spare it the trip.
bool has_slow_activations(const Schedule& schedule) {
  const Graph& graph = *schedule.graph;
  return std::ranges::any_of(schedule.buffers, [&](const Buffer& buffer) {
    return buffer.kind == BufferKind::whole && graph.tensors[buffer.tensor].role == Role::activation &&
           buffer.region != schedule.target->fast_region && buffer.region != external_region;
  });
}

/// Seeks the least arena for a chosen schedule.
void tighten(Schedule& schedule, const Backend& backend) {
  if (schedule.least_arena) return;
  Schedule tighter = schedule;
  assign_addresses(tighter);
  if (tighter.arena() <= schedule.arena() && !overfull(tighter, backend)) schedule = std::move(tighter);
}

/// Why even the smallest schedule does not fit. It blames the part with the largest operands at the peak.
Shortfall lack_of_arena(const Schedule& least, const Backend& backend) {
  const Target& target = backend.target;
  const RegionId region = overfull(least, backend).value_or(target.fast_region);
  const Graph& graph = *least.graph;
  const auto operand_bytes = [&](const Stage& stage) {
    double bytes = 0;
    for (const auto* operands : {&graph.parts[stage.part].inputs, &graph.parts[stage.part].outputs}) {
      for (const TensorId id : *operands) bytes += static_cast<double>(volume(graph.tensors[id].shape));
    }
    return bytes;
  };
  const Plan& peak = *std::ranges::max_element(least.plans, {}, &Plan::memory);
  const Part& part = graph.parts[std::ranges::max_element(peak.stages, {}, operand_bytes)->part];
  return {describe_operator(part), "the " + target.regions[region].name + " of '" + backend.name + "'",
          least.arenas[region] - room(backend, region), false};
}

}  // namespace

Subgraph Estimator::subgraph(const Piece& piece) const {
  return job_.subgraphs(piece.parts, job_.system.backends[piece.backend]);
}

Estimator::Answer Estimator::search(const Piece& piece) const {
  const Backend& backend = job_.system.backends[piece.backend];
  if (job_.large() && piece.parts.size() > few_parts) {
    // Cascades take most of a search, and seldom save time where memory is no object.
    Schedule plain = job_.unhindered(piece.backend, piece.parts);
    if (!has_slow_activations(plain) && place_quickly(plain, backend))
      return {{true, std::move(plain)}, true};
  }
  const Frontier frontier =
      job_.services.plan(subgraph(piece).graph, backend.target, job_.services.space, backend.budget);
  Schedule fastest = frontier.unplaced(frontier.points().size() - 1);
  if (place_quickly(fastest, backend)) return {{true, std::move(fastest)}, frontier.exact()};
  return {frontier.fastest_within(backend.budget), frontier.exact()};
}

Shortfall Estimator::lack_of_memory(const Piece& piece, const Footprint& footprint) const {
  const Backend& backend = job_.system.backends[piece.backend];
  const Part& part = job_.graph.parts[piece.parts.back()];
  std::string subject = describe_operator(part);
  if (const auto lookup = as_lookup(job_.graph, part)) {
    subject = "table '" + job_.graph.tensors[lookup->table].name + "' of " + subject;
  }
  return {subject, "the memory of '" + backend.name + "'",
          footprint.total(job_.system.contexts) - backend.memory,
          piece.parts.size() == 1 && footprint.constants > backend.memory};
}

void Estimator::ask_planner(Question& question) const {
  const Piece& piece = *question.piece;
  const Backend& backend = job_.system.backends[piece.backend];
  auto [fit, exact] = search(piece);
  question.exact = exact;
  Estimate& estimate = *question.estimate;
  if (!fit) {
    estimate.shortfall = lack_of_arena(fit.schedule, backend);
    return;
  }
  estimate.compute = backend.roofline
                         ? job_.shares(piece.backend, piece.parts)
                         : job_.system.common_cycles(piece.backend, static_cast<double>(fit.schedule.cycles));
  fit.schedule.graph.reset();
  fit.schedule.target.reset();
  estimate.schedule = std::move(fit.schedule);
}

void Estimator::take_answer(const Question& question, Cycles compute) const {
  question.estimate->compute = compute;
  if (compute < infeasible) return;
  question.estimate->shortfall = {describe_operator(job_.graph.parts[question.piece->parts.back()]),
                                  "'" + job_.system.backends[question.piece->backend].name + "'"};
}

void Estimator::ask_host(const Question& question) const {
  const Piece& piece = *question.piece;
  const std::optional<Cycles> cycles =
      job_.choices.cost(job_.system.backends[piece.backend], piece.parts, subgraph(piece));
  if (cycles && *cycles < 0) throw InputError("the cost callback gave a negative cost");
  take_answer(question, cycles && *cycles < infeasible
                            ? job_.system.common_cycles(piece.backend, static_cast<double>(*cycles))
                            : infeasible);
}

/// The estimate of an earlier question about a graph like this one. If there is none, this becomes one.
const Estimate* Estimator::precedent(const Question& question) {
  const int backend = question.piece->backend;
  Graph graph = subgraph(*question.piece).graph;
  const std::size_t hash = likeness_hash(graph) + backend;
  for (auto [at, end] = precedents_.equal_range(hash); at != end; ++at) {
    if (at->second.backend == backend && alike(at->second.graph, graph)) return at->second.estimate;
  }
  precedents_.emplace(hash, Precedent{backend, std::move(graph), question.estimate});
  return nullptr;
}

void Estimator::prepare(std::span<const Piece> pieces) {
  const PartitionChoices& choices = job_.choices;
  std::vector<Question> questions;
  std::vector<std::pair<Question, const Estimate*>> repeats;
  for (const Piece& piece : pieces) {
    const auto [at, fresh] = known_.try_emplace({piece.backend, piece.parts});
    if (!fresh) continue;
    Estimate& estimate = at->second;
    estimate.footprint = tally_.of(piece.parts);
    estimate.transfer = job_.system.transfer_cycles(piece.backend, estimate.footprint);
    const Question question{&piece, &estimate};
    if (!job_.holds(piece.backend, estimate.footprint)) {
      estimate.shortfall = lack_of_memory(piece, estimate.footprint);
    } else if (const Estimate* earlier =
                   choices.cost && choices.share_costs ? precedent(question) : nullptr) {
      repeats.emplace_back(question, earlier);
    } else {
      questions.push_back(question);
    }
  }
  job_.services.for_each(questions.size(), [&](std::size_t i) {
    choices.cost ? ask_host(questions[i]) : ask_planner(questions[i]);
  });
  for (const auto& [question, earlier] : repeats) take_answer(question, earlier->compute);
  asked_ += std::ssize(questions);
  exact_ = exact_ && std::ranges::all_of(questions, &Question::exact);
}

const Estimate& Estimator::operator()(const Piece& piece) {
  const std::pair key(piece.backend, piece.parts);
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  prepare({&piece, 1});
  return known_.at(key);
}

Cycles Estimator::cycles(std::span<const Piece> pieces) {
  prepare(pieces);
  Cycles sum = 0;
  for (const Piece& piece : pieces) sum = add_costs(sum, (*this)(piece).cycles());
  return sum;
}

Cycles Estimator::expected(int backend, const PartSet& parts) {
  const Footprint& footprint = tally_.of(parts);
  if (!job_.holds(backend, footprint)) return infeasible;
  return add_costs(job_.shares(backend, parts), job_.system.transfer_cycles(backend, footprint));
}

std::vector<Partition> Estimator::finish(std::span<const Piece> pieces) {
  prepare(pieces);
  std::vector<std::shared_ptr<const Target>> targets;
  for (const Backend& backend : job_.system.backends)
    targets.push_back(std::make_shared<Target>(backend.target));
  std::vector<Partition> partitions(pieces.size());
  job_.services.for_each(pieces.size(), [&](std::size_t i) {
    const Piece& piece = pieces[i];
    const Estimate& estimate = known_.at({piece.backend, piece.parts});
    Subgraph cut = subgraph(piece);
    Schedule schedule = estimate.schedule ? *estimate.schedule : search(piece).fit.schedule;
    schedule.graph = std::make_shared<Graph>(std::move(cut.graph));
    schedule.target = targets[piece.backend];
    tighten(schedule, job_.system.backends[piece.backend]);
    partitions[i] = {piece.backend,       piece.device,           piece.replicated,
                     piece.parts,         std::move(cut.tensors), estimate.footprint,
                     std::move(schedule), estimate.compute,       estimate.transfer};
  });
  return partitions;
}

}  // namespace sluice::partitioner
