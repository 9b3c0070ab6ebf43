#include "arpa/writer.hpp"

#include <cstring>

#include "model/exported_values.hpp"
#include "text/decimal.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kPartNgrams = 1 << 15;
constexpr std::size_t kShortWord = 16;

}  // namespace

ArpaWriter::ArpaWriter(const Table& table) : table_(&table) {
  std::string heading = "\\data\\\n";
  for (unsigned order = 1; order <= table.order(); ++order) {
    heading += "ngram " + std::to_string(order) + "=" +
               std::to_string(table.ngram_counts()[order - 1]) + "\n";
  }
  parts_.push_back({heading, {}});
  for (unsigned order = 1; order <= table.order(); ++order) {
    parts_.push_back({"\n\\" + std::to_string(order) + "-grams:\n", {}});
    for (auto& slices : slice_groups(table, order, kPartNgrams))
      parts_.push_back({{}, std::move(slices)});
  }
  parts_.push_back({"\n\\end\\\n", {}});
}

void ArpaWriter::append(const NgramList& list, Array<char>& text) const {
  const Vocabulary& vocabulary = table_->vocabulary();
  Array<std::string_view> words(list.words.size());
  std::size_t bytes = list.size() * 2 * (kDecimalBytes + 1) + kShortWord;
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] = vocabulary.spelling(list.words[i]);
    prefetch(words[i].data());
    bytes += words[i].size() + 1;
  }
  const std::size_t before = text.size();
  text.resize(before + bytes);
  char* out = &text[before];

  // Some tools find a model's words by the backoffs on its unigrams, so even a model of order 1 has
  // them.
  const bool backoffs = list.order < table_->order() || list.order == 1;
  const std::string_view* word = words.data();
  for (const Values stored : list.values) {
    const Values values = as_arpa_values(stored);
    out = write_decimal(values.log10, out);
    for (unsigned k = 0; k < list.order; ++k, ++word) {
      *out++ = k == 0 ? '\t' : ' ';
      std::memcpy(out, word->data(), kShortWord);
      if (word->size() > kShortWord) word->copy(out, word->size());
      out += word->size();
    }
    if (backoffs) {
      *out++ = '\t';
      out = write_decimal(values.log10_backoff, out);
    }
    *out++ = '\n';
  }
  text.resize(out - text.data());
}

Array<char> ArpaWriter::format(std::size_t part) const {
  const auto& [heading, slices] = parts_.at(part);
  Array<char> text;
  text.append(heading.begin(), heading.end());
  NgramList list;
  for (const Slice slice : slices) {
    list_ngrams(*table_, slice, list);
    append(list, text);
  }
  table_->release_pages();
  return text;
}

}  // namespace hashgram
