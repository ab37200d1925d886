#include "sluice/csv.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

namespace sluice {

bool is_formula(std::string_view cell) {
  cell.remove_prefix(std::min(cell.find_first_not_of(" \t\r\n"), cell.size()));
  if (cell.starts_with('=') || cell.starts_with('@')) return true;
  return cell.find_first_of("+-") == 0 && cell.find_first_not_of("0123456789-.@: ", 1) != cell.npos;
}

std::string csv_line(std::span<const std::string> cells) {
  std::string line;
  for (const std::string& cell : cells) {
    if (&cell != cells.data()) line += ',';
    const std::string text = is_formula(cell) ? '\'' + cell : cell;
    const bool plain = text.find_first_of(",;\t\"\r\n") == text.npos;
    line += plain ? text : '"' + boost::replace_all_copy(text, "\"", "\"\"") + '"';
  }
  return line + '\n';
}

}  // namespace sluice
