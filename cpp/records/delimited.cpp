#include "records/delimited.hpp"

#include <algorithm>

#include "records/cells.hpp"
#include "text/lines.hpp"

namespace hashgram {
namespace {

class RecordCutter {
 public:
  RecordCutter(std::string_view text, Dialect dialect, std::string& unescaped)
      : text_(text), dialect_(dialect), unescaped_(&unescaped) {
    unescaped.reserve(text.size());  // so that it never moves
  }

  DelimitedRecords run() && {
    while (at_ < text_.size() && cut_record()) records_.bytes = at_ = line_end_ + 1;
    records_.cells.resize(records_.first_cells.back());
    return std::move(records_);
  }

 private:
  void find_line_end() { line_end_ = std::min(text_.find('\n', at_), text_.size()); }

  [[nodiscard]] std::string_view rest_of_line(std::size_t from) const {
    const std::string_view rest = text_.substr(from, line_end_ - from);
    return rest.substr(0, rest.find_last_not_of('\r') + 1);
  }

  void add_cell(std::string_view cell) {
    if (!trim(cell).empty()) signs_ |= kHasText;
    records_.cells.push_back(cell);
  }

  void cut_plain_cell() {
    const std::string_view rest = rest_of_line(at_);
    const std::string_view cell = rest.substr(0, rest.find(dialect_.delimiter));
    if (dialect_.is_quoted && cell.find('"') != std::string_view::npos) signs_ |= kBareQuote;
    add_cell(cell);
    at_ += cell.size();
  }

  // Returns false if the text ends before the closing quote.
  bool cut_quoted_cell() {
    const std::size_t kept = unescaped_->size();
    std::size_t from = at_ + 1, quote = text_.find('"', from);
    for (; quote != std::string_view::npos && text_.substr(quote).starts_with("\"\"");
         quote = text_.find('"', from)) {
      unescaped_->append(text_.substr(from, quote + 1 - from));
      from = quote + 2;
    }
    if (quote == std::string_view::npos) return false;
    std::string_view cell = text_.substr(from, quote - from);
    if (unescaped_->size() > kept) {
      cell = std::string_view(unescaped_->append(cell)).substr(kept);
      signs_ |= kDoubledQuote;
    } else if (!cell.empty() && !needs_quotes(cell, ",;\t")) {
      signs_ |= kNeedlessQuotes;
    }
    add_cell(cell);
    if (const std::size_t start = std::exchange(at_, quote + 1); at_ > line_end_) {
      lines_ += std::ranges::count(text_.substr(start, at_ - start), '\n');
      find_line_end();
    }
    return true;
  }

  bool cut_record() {
    const std::size_t start = at_;
    signs_ = 0;
    find_line_end();
    for (;; ++at_) {
      while (dialect_.is_padded && text_.substr(at_).starts_with(' ')) ++at_;
      if (!dialect_.is_quoted || !text_.substr(at_).starts_with('"')) {
        cut_plain_cell();
      } else if (!cut_quoted_cell()) {
        return false;
      }
      if (rest_of_line(at_).empty()) break;
      if (text_[at_] != dialect_.delimiter) {
        records_.cells.resize(records_.first_cells.back());
        signs_ = kBrokenQuote;
        add_cell(rest_of_line(start));
        break;
      }
    }
    records_.texts.push_back(text_.substr(start, line_end_ - start));
    records_.signs.push_back(signs_);
    records_.first_cells.push_back(std::ssize(records_.cells));
    records_.first_lines.push_back(++lines_);
    return true;
  }

  std::string_view text_;
  Dialect dialect_;
  std::string* unescaped_;
  DelimitedRecords records_;
  std::size_t at_ = 0, line_end_ = 0;
  std::int64_t lines_ = 0;
  std::uint8_t signs_ = 0;
};

}  // namespace

DelimitedRecords cut_records(std::string_view text, Dialect dialect, std::string& unescaped) {
  return RecordCutter(text, dialect, unescaped).run();
}

}  // namespace hashgram
