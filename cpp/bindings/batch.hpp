#pragma once

#include <string>
#include <vector>

#include "bindings/common.hpp"

namespace hashgram::bindings {

// Sentences as UTF-8 that can be read without the GIL. The text lies in Python objects that the
// batch keeps alive, or in the batch itself.
struct Batch {
  enum class Kind : std::uint8_t { kText, kSplit, kNull };

  std::vector<std::string_view> sentences;
  std::vector<Kind> kinds;  // empty if all are kText
  std::vector<py::object> owners;

  [[nodiscard]] Kind kind(std::size_t i) const { return kinds.empty() ? Kind::kText : kinds[i]; }
  void add(std::string_view sentence, Kind kind);

  // To put a sentence together, append to text() and then call add_written(). Call seal() after the
  // last sentence.
  std::string& text() { return *text_; }
  void write_word(std::string_view word);
  void write_id(std::int64_t id);
  void add_written(Kind kind);
  void seal();

 private:
  std::unique_ptr<std::string> text_ = std::make_unique<std::string>();
  std::vector<std::pair<std::size_t, std::size_t>> written_;  // sentence, and where its text ends
};

// Reads an object that has __arrow_c_array__ or __arrow_c_stream__. Its strings are not copied.
Batch batch_from_arrow(const py::object& column);

}  // namespace hashgram::bindings
