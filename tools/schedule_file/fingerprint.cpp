#include <fmt/format.h>

#include "sluice/schedule_file.h"

namespace sluice {
namespace {

/// 64-bit FNV-1a over little-endian words: unlike a library's hash, it is the same in every build.
class Digest {
 public:
  template <class... Values>
  void add(Values... values) {
    (add_word(static_cast<std::uint64_t>(values)), ...);
  }

  template <class List>
  void add_list(const List& list) {
    add(list.size());
    for (const auto value : list) add(value);
  }

  std::string hex() const { return fmt::format("{:016x}", state_); }

 private:
  void add_word(std::uint64_t word) {
    for (int shift = 0; shift < 64; shift += 8) state_ = (state_ ^ ((word >> shift) & 0xFF)) * 0x100000001b3;
  }

  std::uint64_t state_ = 0xcbf29ce484222325;
};

}  // namespace

std::string fingerprint(const Graph& graph) {
  Digest digest;
  digest.add(graph.tensors.size(), graph.parts.size());
  for (const Tensor& tensor : graph.tensors) {
    digest.add_list(tensor.shape);
    digest.add(element_bytes(tensor.type), tensor.role, tensor.kept, tensor.external);
  }
  for (const Part& part : graph.parts) {
    digest.add_list(to_string(part.op.kind));
    digest.add_list(part.inputs);
    digest.add_list(part.outputs);
    digest.add_list(part.whole_axes);
    digest.add(part.reduction ? part.reduction->extent : -1, part.sharing, part.view_offset, part.scratch);
    for (const Propagator& propagator : part.propagators) {
      for (const AxisMap& map : propagator) digest.add(map.axis, map.scale, map.divisor, map.first, map.last);
    }
  }
  digest.add_list(graph.inputs);
  digest.add_list(graph.outputs);
  return digest.hex();
}

}  // namespace sluice
