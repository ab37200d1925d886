#pragma once

#include <span>
#include <string>
#include <string_view>

namespace sluice {

/// Whether a spreadsheet would run the cell, unless an apostrophe went before it. Signed numbers are safe.
bool is_formula(std::string_view cell);

/// One line, with its end. Cells are quoted as they need, and a formula gets an apostrophe in front.
std::string csv_line(std::span<const std::string> cells);

}  // namespace sluice
