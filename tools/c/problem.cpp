#include "sluice/builder.h"
#include "sluice/model_file.h"
#include "sluice/names.h"
#include "sluice/targets.h"
#include "tools/c/handles.h"

struct sluice_builder {
  sluice::Builder builder;
};

namespace sluice::c {
namespace {

static_assert(SLUICE_MAX_AXES == Shape::static_capacity);

std::int64_t or_one(std::int64_t value) { return value == 0 ? 1 : value; }

Shape from_c(const sluice_shape& shape) {
  if (shape.rank < 0 || shape.rank > max_rank) {
    throw InputError("a rank must be from 0 to ", max_rank, ", not ", shape.rank);
  }
  return {shape.extents, shape.extents + shape.rank};
}

Operator operator_of(const sluice_part& part) {
  Operator op{.kind = op_named(text(part.kind, "opaque")),
              .name = text(part.operation),
              .groups = or_one(part.groups),
              .begin = from_c(part.begin),
              .step = from_c(part.step)};
  for (const std::int64_t axis : from_c(part.axes)) {
    op.axes.push_back(static_cast<int>(std::clamp<std::int64_t>(axis, INT32_MIN, INT32_MAX)));
  }
  std::ranges::transform(part.kernel, op.window.kernel.begin(), or_one);
  std::ranges::transform(part.stride, op.window.stride.begin(), or_one);
  std::ranges::transform(part.dilation, op.window.dilation.begin(), or_one);
  std::ranges::copy(part.padding, op.window.padding.begin());
  return op;
}

Result result_of(const sluice_result& given) {
  Result result{.name = text(given.name)};
  if (given.shape) result.shape = from_c(*given.shape);
  if (given.type) result.type = data_type_named(given.type);
  return result;
}

std::vector<Propagator> propagators_of(const Builder& builder, const sluice_part& part) {
  if (part.kind) throw InputError("a '", part.kind, "' has its own propagators; leave out one or the other");
  std::vector<Propagator> propagators(part.input_count);
  for (std::size_t i = 0; i < part.input_count; ++i) {
    for (const auto& map : std::span(part.propagators[i].axes, builder.shape(part.inputs[i]).size())) {
      propagators[i].push_back({map.axis, or_one(map.scale), or_one(map.divisor), map.first, map.last});
    }
  }
  return propagators;
}

void add_part(Builder& builder, const sluice_part& part, TensorId* outputs) {
  const sluice_result inferred{};
  const auto given = part.results ? std::span(part.results, part.result_count) : std::span(&inferred, 1);
  if (given.empty()) throw InputError("`results` is set, but `result_count` is 0");
  std::vector<Result> results;
  for (const sluice_result& result : given) results.push_back(result_of(result));
  const auto inputs = items(part.inputs, part.input_count, "inputs");
  auto propagators = part.propagators ? propagators_of(builder, part) : std::vector<Propagator>();

  const auto made = builder.apply_many(operator_of(part), {inputs.begin(), inputs.end()}, std::move(results));
  if (part.propagators) builder.last_part().propagators = std::move(propagators);
  builder.last_part().scratch = part.scratch;
  for (std::size_t i = 0; i < made.size(); ++i) {
    builder.tensor(made[i]).kept = given[i].kept;
    builder.tensor(made[i]).external = given[i].external;
    outputs[i] = made[i];
  }
}

TensorId add_tensor(Builder& builder, const sluice_tensor& tensor) {
  const Shape shape = from_c(tensor.shape);
  const DataType type = data_type_named(text(tensor.type, "int8"));
  const TensorId id =
      tensor.role == SLUICE_INPUT ? builder.input("", shape, type) : builder.constant(shape, type);
  if (tensor.name) builder.tensor(id).name = tensor.name;
  if (tensor.role == SLUICE_STATE) builder.tensor(id).role = Role::state;
  builder.tensor(id).external = tensor.external;
  return id;
}

class HostCost : public PartCost {
 public:
  using Adjust = std::function<void(const sluice_shape&, sluice_rates&)>;

  HostCost(Rates usual, Adjust adjust) : usual_(std::move(usual)), adjust_(std::move(adjust)) {}

  Rates rates(const Shape& stripe) const override {
    sluice_rates given{0, usual_.cycles_per_step};
    adjust_(to_c(stripe), given);
    if (!(given.cycles_per_element >= 0 && given.cycles_per_step >= 0)) {
      throw InputError("the cost function gave a rate that is negative or not a number");
    }
    Rates rates = usual_;
    rates.cycles_per_element = given.cycles_per_element;
    rates.cycles_per_step = given.cycles_per_step;
    return rates;
  }

 private:
  Rates usual_;
  Adjust adjust_;
};

class HostModel : public CostModel {
 public:
  HostModel(sluice_cost_function costs, void* context) : costs_(costs), context_(context) {}

  std::unique_ptr<PartCost> cost(const Graph& graph, const Part& part, const Target& target) const override {
    const auto id = static_cast<PartId>(&part - graph.parts.data());
    return std::make_unique<HostCost>(single_pass_rates(part, target, 0),
                                      [this, id](const sluice_shape& stripe, sluice_rates& rates) {
                                        costs_(context_, id, &stripe, &rates);
                                      });
  }

 private:
  sluice_cost_function costs_;
  void* context_;
};

const char* name_at(const auto& named, std::int32_t index) {
  return index >= 0 && index < named.size() ? named[index].name.c_str() : nullptr;
}

}  // namespace
}  // namespace sluice::c

using namespace sluice::c;

sluice_error* sluice_builder_new(const char* name, sluice_builder** builder) {
  return create(builder, [&] { return sluice::Builder(text(name)); });
}

sluice_error* sluice_builder_add_tensor(sluice_builder* builder, const sluice_tensor* tensor, int32_t* id) {
  return guarded([&] {
    int32_t& added = required(id, "id");
    added = add_tensor(required(builder, "builder").builder, required(tensor, "tensor"));
  });
}

sluice_error* sluice_builder_add_part(sluice_builder* builder, const sluice_part* part, int32_t* outputs) {
  return guarded([&] {
    add_part(required(builder, "builder").builder, required(part, "part"), &required(outputs, "outputs"));
  });
}

sluice_error* sluice_builder_finish(sluice_builder* builder, const int32_t* outputs, size_t output_count,
                                    sluice_graph** graph) {
  return create(graph, [&] {
    const auto ids = items(outputs, output_count, "outputs");
    return sluice::Model{required(builder, "builder").builder.finish({ids.begin(), ids.end()})};
  });
}

void sluice_builder_free(sluice_builder* builder) { delete builder; }

sluice_error* sluice_graph_read(const char* path, sluice_graph** graph) {
  return create(graph, [&] { return sluice::read_model(&required(path, "path"), {.weights = false}); });
}

const char* sluice_graph_part_name(const sluice_graph* graph, int32_t part) {
  return name_at(graph->model.graph.parts, part);
}

const char* sluice_graph_tensor_name(const sluice_graph* graph, int32_t tensor) {
  return name_at(graph->model.graph.tensors, tensor);
}

void sluice_graph_free(sluice_graph* graph) { delete graph; }

sluice_error* sluice_target_find(const char* name, sluice_target** target) {
  return create(target, [&] { return sluice::find_target({.name = &required(name, "name")}); });
}

sluice_error* sluice_target_parse(const char* json, sluice_target** target) {
  return create(target,
                [&] { return sluice::read_target(sluice::parse_json(&required(json, "json"), "target")); });
}

sluice_error* sluice_target_set_costs(sluice_target* target, sluice_cost_function costs, void* context) {
  return guarded([&] {
    required(target, "target").target.cost_model =
        std::make_shared<HostModel>(required(costs, "costs"), context);
  });
}

void sluice_target_free(sluice_target* target) { delete target; }
