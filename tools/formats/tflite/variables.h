#pragma once

#include <map>
#include <set>

#include "tools/formats/tflite/file.h"

namespace sluice::tflite {

/// Turns the variables of a streaming model into state tensors. Handles with one name, in any subgraph, are
/// one variable, which is as large as the largest value that it holds.
class Variables {
 public:
  Variables(File& file, Graph& graph) : file_(file), graph_(graph) {}

  /// The variable of this name. A new one takes the place of `handle`, or else joins the graph.
  TensorId named(const VarHandleOptions& name, std::optional<TensorId> handle = std::nullopt);

  /// Makes room for a value, if `variable` is one.
  void hold(TensorId variable, const sluice::Tensor& value);

  /// If the subgraph only assigns constants, makes them the variables' first contents and returns true.
  bool take_initialiser(const SubGraph& subgraph);

  /// Notes the variables that a called subgraph names.
  void visit_callee(const SubGraph& subgraph);
  const std::set<TensorId>& of_callees() const { return of_callees_; }

  /// Makes a plain copy of a part that reads or assigns all of a variable. Call it once sizes are final.
  void to_copy(Part& part) const;

 private:
  struct Access {
    TensorId variable;
    sluice::Tensor value;
  };

  std::vector<Access> accesses(const SubGraph& subgraph);

  File& file_;
  Graph& graph_;
  std::map<std::string, TensorId> by_name_;
  std::set<TensorId> all_;
  std::set<TensorId> of_callees_;
};

}  // namespace sluice::tflite
