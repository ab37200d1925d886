#pragma once

#include <span>
#include <string>
#include <string_view>

#include "sluice/graph.h"

namespace sluice::partitioner {

/// The letters and digits of a name, in lower case, so that "EMBEDDING_BAG" equals "EmbeddingBag".
std::string folded(std::string_view name);

/// The one of `names`, which must not be empty, that the fewest edits lead to.
std::string_view nearest_name(std::string_view name, std::span<const std::string_view> names);

/// The position of a name among `names`, once folded. Throws InputError, listing them, if it has none.
int position_of(std::string_view name, std::span<const std::string_view> names, std::string_view what);

/// "operator 'stem' (conv2d)"
std::string describe_operator(const Part& part);

}  // namespace sluice::partitioner
