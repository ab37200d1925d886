// Operators that come down to matrix products, which can be striped and run.

#include <cmath>

#include "sluice/describe.h"
#include "tools/onnx/call.h"

namespace sluice::from_onnx {
namespace {

/// ONNX Runtime's product of operands that it may transpose first.
Values fused_matmul(const Call& call) {
  const auto operand = [&](int input, const std::string& letter) {
    const Value& value = call.input(input);
    if (value.rank() < 2) return value;
    PerAxis<int> order = axes_from(0, value.rank());
    if (call.integer("transBatch" + letter, 0) != 0)
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (call.integer("trans" + letter, 0) != 0) std::swap(order[value.rank() - 2], order.back());
    return transposed(value, order);
  };
  const Value product = multiplied(call.network, operand(0, "A"), operand(1, "B"), call.input().type);
  return {times(call.network, product, call.real("alpha", 1))};
}

/// An operand of an Einsum, with a label for each axis.
struct Term {
  Value value;
  std::string labels;
};

bool has_label(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

/// The axes of an ellipsis are labelled with digits, which count down to 0 so that they broadcast.
std::string labels_of(std::string_view text, std::int64_t spare) {
  std::string labels(text);
  const std::size_t dots = labels.find("...");
  if (dots == std::string::npos) return labels;
  std::string digits;
  while (spare-- > 0) digits += static_cast<char>('0' + spare);
  return labels.replace(dots, 3, digits);
}

class Einsum {
 public:
  explicit Einsum(const Call& call) : call_(call), network_(call.network) {
    std::string equation(call.text("equation", ""));
    std::erase(equation, ' ');
    const std::size_t arrow = equation.find("->");
    std::string_view rest = std::string_view(equation).substr(0, arrow);
    std::int64_t most_spare = 0;
    std::map<char, int> counts;
    for (int i = 0; i == 0 || i < call.inputs.size(); ++i) {
      const std::string_view text = rest.substr(0, rest.find(','));
      rest.remove_prefix(std::min(text.size() + 1, rest.size()));
      const Value& value = call.input(i);
      const std::int64_t spare = value.rank() - (std::ssize(text) - 3);
      if (text.find("...") != std::string_view::npos) most_spare = std::max(most_spare, spare);
      const Term& term = terms_.emplace_back(Term{value, labels_of(text, spare)});
      require(term.labels.size() == value.rank(), "its equation does not suit input ", i);
      for (int axis = 0; axis < value.rank(); ++axis) {
        std::int64_t& extent = extents_.try_emplace(term.labels[axis], 1).first->second;
        extent = broadcast({extent}, {value.shape[axis]})[0];
        ++counts[term.labels[axis]];
      }
    }
    made_ = labels_of(arrow == std::string::npos ? "..." : equation.substr(arrow + 2), most_spare);
    for (const auto& [label, count] : counts) {
      if (arrow == std::string::npos && count == 1 && !has_label(made_, label)) made_ += label;
    }
    for (const char label : made_) {
      require(extents_.contains(label) && std::ranges::count(made_, label) == 1, "its result cannot have '",
              label, "'");
    }
  }

  Values run() && {
    const Shape shape = shape_of(made_);
    if (terms_.size() > 2 || !std::ranges::all_of(terms_, [&](const Term& term) { return is_regular(term); }))
      return call_.whole({{shape, call_.input().type}});
    if (terms_.size() == 1) return {in_order(summed(terms_[0], made_), made_)};
    const Term left = summed(terms_[0], made_ + terms_[1].labels);
    const Term right = summed(terms_[1], made_ + left.labels);
    std::string batch;
    std::string rows;
    std::string depth;
    std::string columns;
    for (const char label : left.labels)
      (!has_label(right.labels, label) ? rows : has_label(made_, label) ? batch : depth) += label;
    for (const char label : right.labels) {
      if (!has_label(left.labels, label)) columns += label;
    }
    if (batch.size() + 2 > max_rank) return call_.whole({{shape, call_.input().type}});
    const Value first = matrices(left, batch, rows, depth);
    const Value product = multiplied(network_, first, matrices(right, batch, depth, columns), first.type);
    const std::string labels = batch + rows + columns;
    return {in_order({in_shape(product, shape_of(labels)), labels}, made_)};
  }

 private:
  Shape shape_of(std::string_view labels) const {
    Integers extents;
    for (const char label : labels) extents.push_back(extents_.at(label));
    return to_shape(extents);
  }

  /// It takes no diagonal, and stretches no axis.
  bool is_regular(const Term& term) const {
    const auto once = [&](char label) { return std::ranges::count(term.labels, label) == 1; };
    return std::ranges::all_of(term.labels, once) && term.value.shape == shape_of(term.labels);
  }

  Term summed(const Term& term, std::string_view kept) const {
    Term result{term.value};
    PerAxis<int> axes;
    for (int axis = 0; axis < term.labels.size(); ++axis) {
      if (has_label(kept, term.labels[axis])) {
        result.labels += term.labels[axis];
      } else {
        axes.push_back(axis);
      }
    }
    if (axes.empty()) return result;
    const Operator op{.kind = Op::sum, .axes = term.value.frame.place_axes(axes)};
    result.value = squeezed(network_.emit(op, {term.value}, {term.value.frame}), axes);
    return result;
  }

  static Value in_order(const Term& term, std::string_view labels) {
    PerAxis<int> order;
    for (const char label : labels) order.push_back(static_cast<int>(term.labels.find(label)));
    return transposed(term.value, order);
  }

  Value in_shape(const Value& value, const Shape& shape) const {
    return value.shape == shape ? value : reshaped(network_, value, shape);
  }

  Value matrices(const Term& term, const std::string& batch, const std::string& rows,
                 const std::string& columns) const {
    Shape shape = shape_of(batch);
    shape.insert(shape.end(), {volume(shape_of(rows)), volume(shape_of(columns))});
    return in_shape(in_order(term, batch + rows + columns), shape);
  }

  const Call& call_;
  Network& network_;
  std::vector<Term> terms_;
  std::map<char, std::int64_t> extents_;
  std::string made_;
};

/// Batch, heads, tokens and depth.
Value by_heads(const Call& call, int input, std::string_view attribute) {
  const Value& x = call.input(input);
  require(x.rank() == call.input().rank() && (x.rank() == 3 || x.rank() == 4),
          "it needs inputs of 3 or of 4 axes");
  if (x.rank() == 4) return x;
  const std::int64_t heads = call.integer(attribute);
  require(heads >= 1 && heads <= max_parts, "its ", attribute, " are out of range");
  return transposed(reshaped(call.network, x, {x.shape[0], x.shape[1], heads, x.shape[2] / heads}),
                    {0, 2, 1, 3});
}

/// A product in which neighbouring heads on the left share one on the right.
Value multiplied_by_heads(Network& network, const Value& left, const Value& right) {
  const auto [batch, heads, shared] = std::array{left.shape[0], left.shape[1], right.shape[1]};
  if (heads == shared) return multiplied(network, left, right, left.type);
  require(shared >= 1 && heads % shared == 0, shared, " heads of keys do not divide ", heads, " of queries");
  const Value groups = reshaped(network, left, {batch, shared, heads / shared, left.shape[2], left.shape[3]});
  const Value each = reshaped(network, right, {right.shape[0], shared, 1, right.shape[2], right.shape[3]});
  return reshaped(network, multiplied(network, groups, each, left.type),
                  {batch, heads, left.shape[2], right.shape[3]});
}

Value masked(const Call& call, Value scores) {
  Network& network = call.network;
  const auto hide = [&](const Value& seen) {
    const Value hidden = network.constant({-INFINITY}, {}, scores.type);
    scores = combined(network, {.name = "Where"}, {seen, scores, hidden}, scores.type);
  };
  if (call.has(3) && call.input(3).type == DataType::boolean) {
    hide(call.input(3));
  } else if (call.has(3)) {
    scores = combined(network, {Op::add}, {scores, call.input(3)});
  }
  if (call.integer("is_causal", 0) == 0) return scores;
  const Shape shape{scores.shape[2], scores.shape[3]};
  Numbers seen(network.affords(shape) ? volume(shape) : 0);
  for (std::int64_t i = 0; i < std::ssize(seen); ++i) seen[i] = i % shape[1] <= i / shape[1] ? 1 : 0;
  hide(network.constant(seen, shape, DataType::boolean));
  return scores;
}

/// With a cache, or any of the rarer options, it runs whole.
Values attention(const Call& call) {
  Network& network = call.network;
  const Value queries = by_heads(call, 0, "q_num_heads");
  const Value keys = by_heads(call, 1, "kv_num_heads");
  const Value values = by_heads(call, 2, "kv_num_heads");
  const bool packed = call.input().rank() == 3;
  const Shape& made = queries.shape;
  const Shape shape = packed ? Shape{made[0], made[2], made[1] * values.shape[3]}
                             : Shape{made[0], made[1], made[2], values.shape[3]};
  const auto is_usual = [](const auto& attribute) {
    const auto& [name, given] = attribute;
    return name == "scale" || name == "is_causal" || name.ends_with("_num_heads") ||
           given.reals == std::vector{0.0F} || given.integers == Integers{0};
  };
  const bool short_mask =
      call.has(3) && (call.input(3).rank() == 0 || call.input(3).shape.back() != keys.shape[2]);
  if (call.has(4) || call.has(6) || short_mask || call.node.outputs.size() > 1 ||
      !std::ranges::all_of(call.node.attributes, is_usual)) {
    std::vector<std::pair<Shape, DataType>> results{{shape, queries.type}};
    for (int i = 4; i < 6 && call.has(i); ++i) {
      Shape present = call.input(i).shape;
      require(present.size() == 4, "input ", i, " needs 4 axes");
      present[2] += keys.shape[2];
      results.emplace_back(present, call.input(i).type);
    }
    return call.whole(results);
  }
  const float scale = call.real("scale", 1 / std::sqrt(static_cast<float>(made[3])));
  const Value scores = masked(
      call, times(network, multiplied_by_heads(network, queries, transposed(keys, {0, 1, 3, 2})), scale));
  require(scores.rank() == 4, "its mask has too many axes");
  const Operator softmax{.kind = Op::softmax, .axes = scores.frame.place_axes({3}), .alpha = 1};
  Value shares = network.emit(softmax, {scores}, {scores.frame});
  if (call.has(3)) {
    // A query from which the mask hides every key gives zeros.
    const Value empty = combined(network, {.name = "IsNaN"}, {shares}, DataType::boolean);
    shares = combined(network, {.name = "Where"}, {empty, network.constant({0}, {}, shares.type), shares},
                      shares.type);
  }
  const Value mixed = multiplied_by_heads(network, shares, values);
  return {packed ? reshaped(network, transposed(mixed, {0, 2, 1, 3}), shape) : mixed};
}

}  // namespace

Rules product_rules() {
  return {{{"com.microsoft.FusedMatMul"}, fused_matmul},
          {{"Einsum"}, [](const Call& call) { return Einsum(call).run(); }},
          {{"Attention"}, attention}};
}

}  // namespace sluice::from_onnx
