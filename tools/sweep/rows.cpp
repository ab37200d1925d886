#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "sluice/sweep.h"

namespace sluice {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const auto& optional) { return optional ? Json(*optional) : Json(); }

Json cells(const SweepRow& row) {
  constexpr const char* statuses[] = {"fits", "does_not_fit", "stopped", "error"};
  return {{"index", row.index},
          {"model", row.model},
          {"target", row.target},
          {"budget", or_null(row.budget)},
          {"status", statuses[static_cast<int>(row.status)]},
          {"arena", or_null(row.arena)},
          {"memory", or_null(row.memory)},
          {"cycles", or_null(row.cycles)},
          {"seconds", or_null(row.seconds)},
          {"exact", row.exact},
          {"largest", row.largest},
          {"error", row.error}};
}

std::string csv_cell(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  std::string text = value;
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first != text.npos && text.find_first_of("=+-@") == first) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"\t\r\n") == text.npos) return text;
  return '"' + boost::replace_all_copy(text, "\"", "\"\"") + '"';
}

std::string csv_line(const SweepRow& row, bool header) {
  const Json columns = cells(row);
  std::string line;
  for (const auto& [key, value] : columns.items()) line += (header ? key : csv_cell(value)) + ',';
  line.back() = '\n';
  return line;
}

}  // namespace

RowFormat row_format_for(const std::filesystem::path& path) {
  const std::string ending = boost::to_lower_copy(path.extension().string());
  return ending == ".jsonl" || ending == ".ndjson" || ending == ".json" ? RowFormat::json_lines
                                                                        : RowFormat::csv;
}

std::string format_header(RowFormat format) { return format == RowFormat::csv ? csv_line({}, true) : ""; }

std::string format_row(const SweepRow& row, RowFormat format) {
  if (format == RowFormat::csv) return csv_line(row, false);
  return cells(row).dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace sluice
