// Reads and writes files of records a column at a time, since Python is slow for each cell.
#include <cmath>

#include "bindings/batch.hpp"
#include "records/cells.hpp"
#include "records/delimited.hpp"
#include "text/lines.hpp"

namespace hashgram::bindings {
namespace {

// A batch of what `write(row, text)` appends to the text for each row.
template <class Write>
Batch written_cells(std::size_t rows, const Write& write) {
  const ReleasedGil released;
  Batch cells;
  cells.reserve(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    write(row, cells.text());
    cells.add_written(Batch::Kind::kText);
  }
  cells.seal();
  return cells;
}

py::tuple cut_delimited(const py::bytes& text, char delimiter, bool is_quoted, bool is_padded) {
  Batch texts, cells;
  texts.owners = cells.owners = {text};
  DelimitedRecords records = without_gil([&, content = std::string_view(text)] {
    auto cut = cut_records(content, {delimiter, is_quoted, is_padded}, cells.text());
    for (const std::string_view record : cut.texts) texts.add(record, Batch::Kind::kText);
    for (const std::string_view cell : cut.cells) cells.add(cell, Batch::Kind::kText);
    return cut;
  });
  return py::make_tuple(std::move(texts), std::move(cells), to_numpy(std::move(records.signs)),
                        to_numpy(std::move(records.first_cells)),
                        to_numpy(std::move(records.first_lines)), records.bytes);
}

py::tuple read_id_lists(const Batch& values) {
  Array<std::uint32_t> ids;
  Array<std::int64_t> offsets{0}, others;
  without_gil([&] {
    for (const std::string_view value : values.texts()) {
      if (!append_ids(value, ids)) others.push_back(std::ssize(offsets) - 1);
      offsets.push_back(std::ssize(ids));
    }
  });
  return py::make_tuple(to_numpy(std::move(ids)), to_numpy(std::move(offsets)),
                        to_numpy(std::move(others)));
}

Batch integer_cells(const InputArray<std::int64_t>& values) {
  return written_cells(values.size(), [numbers = view(values)](std::size_t row, std::string& out) {
    append_number(numbers[row], out);
  });
}

// JSON has only null for NaN and infinity. CSV leaves NaN out.
Batch real_cells(const InputArray<double>& values, bool for_json) {
  return written_cells(values.size(), [&, reals = view(values)](std::size_t row, std::string& out) {
    if (for_json && !std::isfinite(reals[row])) {
      out += "null";
    } else if (!std::isnan(reals[row])) {
      append_number(reals[row], out);
    }
  });
}

// A row of one empty cell needs quotes too, or it would be a blank line.
Batch quoted_cells(const Batch& cells, std::string_view delimiter, bool is_alone) {
  return written_cells(cells.size(), [&, texts = cells.texts()](std::size_t row, std::string& out) {
    if (needs_quotes(texts[row], delimiter) || (is_alone && texts[row].empty())) {
      append_quoted(texts[row], out);
    } else {
      out += texts[row];
    }
  });
}

// `change` gets each text that starts with one of the `initials`.
Batch changed_cells(const py::object& cells, std::string_view initials,
                    const py::function& change) {
  Batch changed;
  changed.owners.push_back(cells);
  for (std::string_view text : cells.cast<const Batch&>().texts()) {
    if (!text.empty() && initials.find(text[0]) != std::string_view::npos)
      text = utf8(changed.owners.emplace_back(change(to_str(text))).ptr());
    changed.add(text, Batch::Kind::kText);
  }
  return changed;
}

// Each record without its closing brace or its carriage return, so that cells can be added to it.
Batch opened_records(const py::object& records, bool is_json) {
  Batch opened;
  opened.owners.push_back(records);
  for (std::string_view text : records.cast<const Batch&>().texts()) {
    if (is_json) text = trim(text);
    const std::size_t length = is_json ? text.size() - 1 : text.find_last_not_of('\r') + 1;
    opened.add(text.substr(0, length), Batch::Kind::kText);
  }
  return opened;
}

// Each row is its cells, each after its column's prefix, and then `end`.
py::bytes join_cells(const std::vector<std::pair<std::string, const Batch*>>& columns,
                     std::string_view end, std::size_t rows) {
  std::size_t bytes = rows * end.size();
  for (const auto& [prefix, cells] : columns) {
    if (cells == nullptr || cells->size() != rows)
      throw py::value_error("a cell is needed for each row");
    for (const std::string_view cell : cells->texts()) bytes += prefix.size() + cell.size();
  }
  py::bytes joined(nullptr, bytes);
  char* out = PyBytes_AS_STRING(joined.ptr());
  without_gil([&] {
    const auto put = [&](std::string_view part) { out = std::ranges::copy(part, out).out; };
    for (std::size_t row = 0; row < rows; ++row) {
      for (const auto& [prefix, cells] : columns) {
        put(prefix);
        put(cells->texts()[row]);
      }
      put(end);
    }
  });
  return joined;
}

py::array_t<std::int64_t> cell_offsets(const Batch& cells) {
  Array<std::int64_t> offsets{0};
  for (const std::string_view cell : cells.texts())
    offsets.push_back(offsets.back() + std::ssize(cell));
  return to_numpy(std::move(offsets));
}

}  // namespace

void bind_records(py::module_& module) {
  module.attr("HAS_TEXT") = +kHasText;
  module.attr("BROKEN_QUOTE") = +kBrokenQuote;
  module.attr("BARE_QUOTE") = +kBareQuote;
  module.attr("NEEDLESS_QUOTES") = +kNeedlessQuotes;
  module.attr("DOUBLED_QUOTE") = +kDoubledQuote;
  module.def("cut_delimited", cut_delimited);
  module.def("read_id_lists", read_id_lists);
  module.def("integer_cells", integer_cells);
  module.def("real_cells", real_cells);
  module.def("quoted_cells", quoted_cells);
  module.def("changed_cells", changed_cells);
  module.def("opened_records", opened_records);
  module.def("join_cells", join_cells);
  module.def("cell_offsets", cell_offsets);
}

}  // namespace hashgram::bindings
