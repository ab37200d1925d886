#include "engine/partition/names.h"

#include <numeric>
#include <utility>

#include "sluice/error.h"

namespace sluice::partitioner {
namespace {

/// Longer names are compared by their ends, where those of one model differ.
constexpr std::size_t compared_length = 100;

int edit_distance(std::string_view a, std::string_view b) {
  for (std::string_view* name : {&a, &b})
    name->remove_prefix(name->size() - std::min(name->size(), compared_length));
  std::vector<int> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    int diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const int replaced = std::exchange(diagonal, row[j]) + (letter != b[j - 1]);
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string folded(std::string_view name) {
  std::string plain;
  for (const char c : name) {
    if (c >= 'A' && c <= 'Z') plain += static_cast<char>(c - 'A' + 'a');
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) plain += c;
  }
  return plain;
}

std::string_view nearest_name(std::string_view name, std::span<const std::string_view> names) {
  const std::string wanted = folded(name);
  std::vector<int> distances;
  for (const std::string_view other : names) distances.push_back(edit_distance(wanted, folded(other)));
  return names[std::min_element(distances.begin(), distances.end()) - distances.begin()];
}

int position_of(std::string_view name, std::span<const std::string_view> names, std::string_view what) {
  std::string valid;
  for (int i = 0; i < names.size(); ++i) {
    if (folded(names[i]) == folded(name)) return i;
    valid.append(i == 0 ? "" : ", ").append(names[i]);
  }
  throw InputError("unknown ", what, " '", name, "'; the valid ones are ", valid);
}

std::string describe_operator(const Part& part) {
  const bool named = part.op.kind == Op::opaque && !part.op.name.empty();
  return "operator '" + part.name + "' (" + std::string(to_string(part.op.kind)) +
         (named ? ":" + part.op.name : "") + ")";
}

}  // namespace sluice::partitioner
