// Reads ARPA files as real toolkits write them. docs/files.md lists what is accepted.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "import/importer.hpp"

namespace hashgram {

// A file's bytes may be fed in portions of any size. Errors are thrown as FormatError, with a
// message that starts "line N: ".
class ArpaReader {
 public:
  explicit ArpaReader(Allowance allowance);

  // The number of bytes that is best fed at once, if the caller can choose.
  [[nodiscard]] std::size_t portion() const;
  void feed(std::string_view bytes);
  Pages finish();
  // After finish(), this describes each fault in the file that was repaired.
  [[nodiscard]] const std::vector<std::string>& repairs() const { return repairs_; }

 private:
  enum class Part : std::uint8_t { kPreamble, kCounts, kEntries, kEnded };

  [[noreturn]] void fail(const std::string& cause) const;
  void read_lines(std::string_view text);
  void read_structure(std::string_view line);
  void read_count(std::string_view line);
  void read_unigrams(std::string_view text);
  void read_ngrams(std::string_view text);
  void close_sections_before(unsigned order);
  void start_import();

  Allowance allowance_;
  unsigned threads_;
  std::size_t task_bytes_;
  Array<char> buffer_;
  std::uint64_t line_ = 1;
  std::uint64_t preamble_bytes_ = 0;
  Part part_ = Part::kPreamble;
  std::vector<std::uint64_t> declared_;
  unsigned order_ = 0;  // of the section being read
  std::uint64_t entries_ = 0;
  std::uint64_t feeds_ = 0;
  std::uint64_t duplicates_ = 0;
  bool miscounted_ = false;
  bool htk_boundaries_ = false;
  GrowingVocabulary words_;
  Array<Values> unigrams_;
  std::unique_ptr<Importer> importer_;
  std::vector<std::string> repairs_;
};

}  // namespace hashgram
