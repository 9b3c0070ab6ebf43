#include "arpa/writer.hpp"

#include <cstring>
#include <stdexcept>

#include "model/exported_values.hpp"
#include "model/log10_text.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kPartNgrams = 1 << 15;
constexpr std::size_t kFormattedAtOnce = 1 << 10;
constexpr std::size_t kShortWord = 16;

}  // namespace

ArpaWriter::ArpaWriter(const Table& table, bool sort, const Allowance& allowance)
    : table_(&table), sorter_(sort ? std::make_unique<NgramSorter>(table, allowance) : nullptr) {}

std::size_t ArpaWriter::start_order(unsigned order) {
  if (order < 1 || order > table_->order()) throw std::out_of_range("the model has no such order");
  order_ = order;
  if (!sorter_) groups_ = slice_groups(*table_, order, kPartNgrams);
  return parts_ = sorter_ ? sorter_->start_order(order) : groups_.size();
}

std::string ArpaWriter::heading() const {
  std::string text = order_ == 1 ? "\\data\\\n" : "";
  for (unsigned order = 1; order_ == 1 && order <= table_->order(); ++order) {
    text += "ngram " + std::to_string(order) + "=" +
            std::to_string(table_->ngram_counts()[order - 1]) + "\n";
  }
  return text + "\n\\" + std::to_string(order_) + "-grams:\n";
}

void ArpaWriter::append(std::span<const WordId> ids, std::span<const Values> all_values,
                        Array<char>& text) const {
  const Vocabulary& vocabulary = table_->vocabulary();
  Array<std::string_view> words(ids.size());
  std::size_t bytes = all_values.size() * 2 * (kDecimalBytes + 1) + kShortWord;
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] = vocabulary.spelling(ids[i]);
    prefetch(words[i].data());
    bytes += words[i].size() + 1;
  }
  const std::size_t before = text.size();
  text.resize(before + bytes);
  char* out = &text[before];

  // Some tools find a model's words by the backoffs on its unigrams, so even a model of order 1 has
  // them.
  const bool backoffs = order_ < table_->order() || order_ == 1;
  const std::string_view* word = words.data();
  for (const Values stored : all_values) {
    const Values values = as_arpa_values(stored);
    out = write_log10(values.log10, out);
    for (unsigned k = 0; k < order_; ++k, ++word) {
      *out++ = k == 0 ? '\t' : ' ';
      std::memcpy(out, word->data(), kShortWord);
      if (word->size() > kShortWord) word->copy(out, word->size());
      out += word->size();
    }
    if (backoffs) {
      *out++ = '\t';
      out = write_log10(values.log10_backoff, out);
    }
    *out++ = '\n';
  }
  text.resize(out - text.data());
}

Array<char> ArpaWriter::format(std::size_t part) const {
  if (part >= parts_) throw std::out_of_range("the order has no such part");
  Array<char> text;
  const auto put = [&](std::string_view line) { text.append(line.begin(), line.end()); };
  NgramList list;
  const auto put_list = [&] {
    for (std::size_t first = 0; first < list.size(); first += kFormattedAtOnce) {
      const std::size_t count = std::min(kFormattedAtOnce, list.size() - first);
      append({list[first].data(), count * order_}, {&list.values[first], count}, text);
    }
  };
  if (part == 0) put(heading());
  if (sorter_) {
    sorter_->list(part, list);
    text.reserve(list.size() * (kDecimalBytes + 8 * order_));
    put_list();
  } else {
    text.reserve(2 * kPartNgrams * (kDecimalBytes + 8 * order_));
    for (const Slice slice : groups_[part]) {
      list_ngrams(*table_, slice, list);
      put_list();
    }
  }
  if (part + 1 == parts_ && order_ == table_->order()) put("\n\\end\\\n");
  return text;
}

}  // namespace hashgram
