#pragma once

#include <boost/container/small_vector.hpp>
#include <memory>

#include "sluice/graph.h"

namespace sluice {

struct Target;

/// How a kernel moves one operand.
struct Traffic {
  double passes = 1;  ///< Bytes moved per byte of the step's box.
  /// The bytes that it moves in one go. A region charges a whole burst for fewer.
  Bytes contiguous = std::numeric_limits<Bytes>::max();
};

/// What a part costs when it runs in stripes of one shape. Shorter stripes at the edges pay the same rates.
struct Rates {
  Shape block;  ///< The kernel's tile, handed to the compiler in each step. May be empty.
  /// Per element of the part's space, each axis of a step rounded up to the quantum.
  double cycles_per_element = 0;
  double cycles_per_step = 0;
  boost::container::small_vector<Traffic, 4> inputs;  ///< One per input; those left out cost nothing.
  Traffic output{0};
};

/// The cost of one part on one target. Many threads call it at once, and the same question must always
/// get the same answer. An exception reaches the caller of `plan`.
class PartCost {
 public:
  virtual ~PartCost() = default;

  /// The rates for stripes of this shape, which has an entry per axis of Graph::space.
  virtual Rates rates(const Shape& stripe) const = 0;

  /// Rates that no stripe beats in cycles per element, cycles per step or passes. The closer they are,
  /// the faster the search; if they are too high, it loses points.
  virtual Rates least_rates() const { return {}; }

  /// The sizes that the hardware rounds a step up to, per axis of the space. Those left out are 1.
  virtual Shape quantum() const { return {}; }

  /// Vetoes a stripe. Running whole is always allowed, so that is never asked.
  virtual bool allows(const Shape& /*stripe*/) const { return true; }

  /// Stored bytes per plain byte of a constant input, on top of Tensor::compression.
  virtual double compression(int /*input*/) const { return 1; }

  /// Fast memory that the kernel needs, on top of Part::scratch.
  virtual Bytes scratch() const { return 0; }

  /// False if the chip cannot run the part. Its rates are then a guess at those of a host processor.
  virtual bool native() const { return true; }
};

/// A part that pays the same rates whatever its stripes.
class UniformCost : public PartCost {
 public:
  explicit UniformCost(Rates rates, Shape quantum = {})
      : rates_(std::move(rates)), quantum_(std::move(quantum)) {}

  Rates rates(const Shape&) const override { return rates_; }
  Rates least_rates() const override { return rates_; }
  Shape quantum() const override { return quantum_; }

 private:
  Rates rates_;
  Shape quantum_;
};

/// Rates that read each input and write the output once, with the target's overhead for each step.
Rates single_pass_rates(const Part& part, const Target& target, double cycles_per_element);

/// Whether the operator is a convolution or a matrix product.
bool multiplies(Op kind);

/// The products, or else the input elements, that go into one element of the part's space.
double terms_per_element(const Graph& graph, const Part& part);

/// A chip's costs. Many threads call `cost` at once. The graph and the target outlive what it returns.
class CostModel {
 public:
  virtual ~CostModel() = default;
  virtual std::unique_ptr<PartCost> cost(const Graph& graph, const Part& part,
                                         const Target& target) const = 0;
};

/// Costs each part by its own Part::blocks. A stripe takes the block that reads the fewest input and
/// weight bytes per output element. A part without a table costs a cycle per element of its space.
class BlockTableModel : public CostModel {
 public:
  std::unique_ptr<PartCost> cost(const Graph& graph, const Part& part, const Target& target) const override;
};

}  // namespace sluice
