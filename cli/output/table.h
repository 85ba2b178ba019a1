// Columns of text, for people.
#ifndef KMIRROR_CLI_OUTPUT_TABLE_H_
#define KMIRROR_CLI_OUTPUT_TABLE_H_

#include <cstddef>
#include <string>
#include <vector>

namespace kmirror::cli {

class Table {
 public:
  struct Column {
    const char* title;
    // 0 makes it as wide as its widest cell.
    size_t width = 0;
    // A value that is longer than `width` is cut from the front. Others, such as numbers, overflow.
    bool is_name = false;
  };

  explicit Table(std::vector<Column> columns);

  // Takes any bytes, one cell for each column.
  void Add(std::vector<std::string> cells);
  std::string Text() const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_OUTPUT_TABLE_H_
