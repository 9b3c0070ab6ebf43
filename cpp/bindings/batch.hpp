#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "bindings/common.hpp"
#include "query/batch.hpp"

namespace hashgram::bindings {

// Sentences that can be read without the GIL. They are UTF-8 text, which lies in Python objects
// that the batch keeps alive or in the batch itself. Or else they are all indices into a list of
// words.
class Batch {
 public:
  enum class Kind : std::uint8_t { kText, kSplit, kNull };
  // In a split sentence, this follows a word that was given as an integer. A space follows others.
  static constexpr char kAfterId = '\t';

  Batch() = default;
  // Makes an indexed batch. `nulls` has a kind for each sentence, or is empty if none is null.
  explicit Batch(IndexedText text, std::vector<Kind> nulls = {});

  std::vector<py::object> owners;
  // If the batch was made of token ids, this has the id of each listed word.
  Array<std::uint32_t> token_ids;

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] Kind kind(std::size_t i) const;
  [[nodiscard]] const IndexedText* indexed() const { return indexed_ ? &indexed_->text : nullptr; }
  // The sentences in the form that is quickest to read.
  [[nodiscard]] Sentences sentences() const;
  // The sentences as text. An indexed batch is spelled out at the first call.
  [[nodiscard]] Texts texts() const;

  void reserve(std::size_t sentences) { texts_.reserve(sentences); }
  void add(std::string_view sentence, Kind kind);

  // To put a sentence together, append to text() and then call add_written(). Call seal() after the
  // last sentence.
  std::string& text() { return *text_; }
  void write_word(std::string_view word);
  void write_id(std::int64_t id);
  void add_written(Kind kind);
  void seal();

  static Batch from_lines(const py::bytes& text);

 private:
  struct Indexed {
    IndexedText text;
    std::once_flag once;
    std::unique_ptr<Batch> spelled;
  };

  std::vector<std::string_view> texts_;
  std::vector<Kind> kinds_;  // empty if all are kText, or in an indexed batch, kSplit
  std::unique_ptr<Indexed> indexed_;
  std::unique_ptr<std::string> text_ = std::make_unique<std::string>();
  std::vector<std::pair<std::size_t, std::size_t>> written_;  // sentence, and where its text ends
};

// Reads an object that has __arrow_c_array__ or __arrow_c_stream__. Its strings are not copied.
Batch batch_from_arrow(const py::object& column);

// Binds the calls that make one batch of another by splitting its text or spelling its token ids.
void bind_tokenizing(py::module_& module);
// Binds the subword tokenizers.
void bind_subwords(py::module_& module);
// Binds the calls that add up scores by word, and write them as CSV.
void bind_surprisal(py::module_& module);

}  // namespace hashgram::bindings
