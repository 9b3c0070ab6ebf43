#pragma once

#include <string>
#include <vector>

#include "bindings/common.hpp"

namespace hashgram::bindings {

// Sentences as UTF-8, lying in Python objects or in the batch itself, for use without the GIL.
struct Batch {
  enum class Kind : std::uint8_t { kText, kSplit, kNull };

  std::vector<std::string_view> sentences;
  std::vector<Kind> kinds;  // empty if all are kText
  std::vector<py::object> owners;

  [[nodiscard]] Kind kind(std::size_t i) const { return kinds.empty() ? Kind::kText : kinds[i]; }
  void add(std::string_view sentence, Kind kind);

  // For a sentence that has to be put together: append to text(), then call add_written(). Call
  // seal() after the last.
  std::string& text() { return *text_; }
  void write_word(std::string_view word);
  void write_id(std::int64_t id);
  void add_written(Kind kind);
  void seal();

 private:
  std::unique_ptr<std::string> text_ = std::make_unique<std::string>();
  std::vector<std::pair<std::size_t, std::size_t>> written_;  // sentence, and where its text ends
};

// From an object with __arrow_c_array__ or __arrow_c_stream__. Strings are used where they lie.
Batch batch_from_arrow(const py::object& column);

}  // namespace hashgram::bindings
