#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/tensor.h"

namespace sluice::emit {

/// Any text, made safe to stand inside a C comment.
std::string comment_text(std::string_view text);

/// Throws InputError if C has no such type.
std::string_view c_type(DataType type);

std::string float_literal(float value);

/// A braced initializer that is indented by `indent`: on one line if it is short, else one item to a line.
std::string braced(const std::vector<std::string>& items, int indent);

std::string braced_numbers(std::span<const std::int32_t> numbers);

/// The shipped sources with these names and all that they include, each once, as one text.
std::string amalgamate(const std::vector<std::string>& names);

}  // namespace sluice::emit
