#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/footprint.h"
#include "sluice/lookups.h"
#include "sluice/tables.h"
#include "sluice/target.h"

namespace sluice {

/// One kind of operator.
class OperatorKind {
 public:
  /// `name` is that of an Op, such as "conv2d", or "opaque:NAME" for an opaque operator that the model calls
  /// NAME. Anything else is an InputError that gives the nearest valid name.
  explicit OperatorKind(std::string_view name);
  explicit OperatorKind(Op kind) : kind_(kind) {}

  bool matches(const Operator& op) const { return op.kind == kind_ && (name_.empty() || op.name == name_); }

 private:
  Op kind_ = Op::opaque;
  std::string name_;
};

using OperatorList = std::vector<OperatorKind>;

/// Reads "conv2d,add". It may be empty or end in a comma.
OperatorList parse_operator_list(std::string_view names);

/// Which neighbours a back end runs together.
enum class Fusion {
  none,
  /// As a kernel compiler does: elementwise parts after anything, elementwise parts before a reduction, and
  /// data movement with data movement.
  fusing,
  arbitrary,  ///< Any but opaque parts.
};

/// The candidates of a back end. A limit of 0 is no limit.
struct FusionRules {
  Fusion style = Fusion::arbitrary;
  int max_depth = 8;  ///< Parts on the longest path.
  int max_exits = 1;  ///< Parts whose results are needed outside.
  bool taps = false;  ///< An exit may also be read inside.
  /// Chains of operators. If there are any, candidates are built from their matches, not from single
  /// parts. Only Strategy::fastest can follow them.
  std::vector<OperatorList> patterns;
};

/// How a partition's inputs and outputs travel between its device and the host's memory.
struct Link {
  double bandwidth = 0;  ///< Bytes a cycle; 0 if they need not be copied.
  Cycles latency = 0;    ///< For each tensor.
};

/// One kind of processor, and the devices of that kind. Its cycles are those of its target's clock.
struct Backend {
  std::string name;
  Target target;
  int devices = 1;
  Bytes memory = unlimited;  ///< Of each device: it holds the Footprint of each partition there.
  Bytes budget = unlimited;  ///< For each partition's arena, in the target's fast region.
  /// It runs an operator that is not denied, is allowed (as all are if `allow` is empty), and is native to
  /// the target's cost model.
  OperatorList allow;
  OperatorList deny;
  FusionRules fusion;
  Link link;
  Cycles launch_cycles = 0;          ///< For each partition.
  std::optional<Roofline> roofline;  ///< If set, it times the parts, and the planner only says what fits.

  /// Whether the lists let it run the operator.
  bool admits(const Operator& op) const;
};

/// What is asked of a partitioning.
enum class Strategy {
  /// With one back end of several devices and no patterns: `tables` if most of the constants are in several
  /// embedding tables, else `balanced`. With any other system, `fastest`.
  automatic,
  fastest,   ///< The least time for one request: the least-cost cover, with transfers.
  balanced,  ///< A pipeline, one stage to a device, whose slowest stage is as fast as possible.
  memory,    ///< Each part on the first back end that runs it, and each device filled in turn.
  tables,    ///< Embedding tables spread over the devices of one back end, the rest copied to each.
};

std::string_view to_string(Strategy strategy);

/// Throws InputError, listing the names, if there is no such strategy.
Strategy strategy_named(std::string_view name);

struct System {
  std::string name;
  std::vector<Backend> backends;
  Strategy strategy = Strategy::automatic;
  int contexts = 1;  ///< Requests in flight at once.
  /// Parts, by name, that must run on a back end, by name.
  std::map<std::string, std::string> pins;
  TableMethod table_method = TableMethod::search;
  Bytes table_threshold = TableProblem{}.threshold;
  Neighbours neighbours;

  /// A partitioning's cycles are those of the first back end. The others' are scaled by their clocks, where
  /// both are known.
  double clock_hz() const { return backends.front().target.clock_hz; }

  /// So many cycles of a back end, in those of the system, rounded up.
  Cycles common_cycles(int backend, double cycles) const;
  /// The launch of a partition, and the journeys of its inputs and outputs, in the cycles of the system.
  Cycles transfer_cycles(int backend, const Footprint& footprint) const;

  /// Devices are numbered through the back ends in turn. This is the back end of each.
  std::vector<int> device_backends() const;
  int first_device(int backend) const;
  /// The back end's name, with the device's number among its own if it has several: "npu", "card2".
  std::string device_name(int device) const;
};

/// Throws InputError, naming the back end and the field, unless the system makes sense.
void validate(const System& system);

}  // namespace sluice
