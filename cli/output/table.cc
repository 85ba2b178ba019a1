#include "kmirror/cli/output/table.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/cli/output/text.h"

namespace kmirror::cli {

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)) {
  std::vector<std::string>& titles = rows_.emplace_back();
  for (const Column& column : columns_) titles.emplace_back(column.title);
}

void Table::Add(std::vector<std::string> cells) {
  for (size_t i = 0; i < cells.size(); ++i) {
    cells[i] = columns_[i].is_name ? KeepBack(cells[i], columns_[i].width) : Printable(cells[i]);
  }
  rows_.push_back(std::move(cells));
}

std::string Table::Text() const {
  std::vector<size_t> widths;
  for (const Column& column : columns_) {
    size_t width = column.width;
    if (width == 0) {
      for (const auto& row : rows_) width = std::max(width, row[widths.size()].size() + 1);
    }
    widths.push_back(width);
  }
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      text += row[i];
      text.append(std::max(row[i].size(), widths[i]) - row[i].size() + 1, ' ');
    }
    absl::StrAppend(&text, row.back(), "\n");
  }
  return text;
}

}  // namespace kmirror::cli
