#include "query/ngram_lines.hpp"

#include <cstring>

#include "model/log10_text.hpp"

namespace hashgram {

NgramLines::NgramLines(const Table& table, unsigned first_order, unsigned last_order)
    : table_(&table) {
  for (unsigned order = first_order; order <= last_order; ++order)
    std::ranges::move(slice_groups(table, order, 1 << 15), std::back_inserter(parts_));
}

void NgramLines::append(const NgramList& list, Array<char>& text) const {
  const Vocabulary& vocabulary = table_->vocabulary();
  const Rule::Kind rule = table_->spec().rule.kind;
  const Boundaries boundaries = vocabulary.boundaries();
  // All spellings are looked up first, so that their cache misses overlap.
  Array<std::string_view> spellings(list.words.size());
  std::size_t room = list.size() * 2 * (kDecimalBytes + 1) + Words::kPadding;
  for (std::size_t i = 0; i < spellings.size(); ++i) {
    prefetch((spellings[i] = vocabulary.spelling(list.words[i])).data());
    room += spellings[i].size() + 1;
  }
  const std::size_t used = text.size();
  char* out = text.room_for(used + room) + used;

  for (std::size_t i = 0; i < list.size(); ++i) {
    Values values = list.values[i];
    if (rule == Rule::Kind::kCounts && list.order == 1) {
      // <s> is stored without a count. Every model has <unk>, so it needs no line if unseen.
      if (list.words[i] == boundaries.start) values = table_->unigrams()[boundaries.end];
      if (list.words[i] == kUnknown && as_count(values) == 0) continue;
    }
    for (const std::string_view word : std::span(spellings).subspan(i * list.order, list.order)) {
      std::memcpy(out, word.data(), Words::kPadding);
      if (word.size() > Words::kPadding) word.copy(out, word.size());
      out += word.size();
      *out++ = ' ';
    }
    out[-1] = '\t';
    out = rule == Rule::Kind::kCounts
              ? std::to_chars(out, out + kDecimalBytes, as_count(values)).ptr
              : write_log10(values.log10, out);
    if (rule == Rule::Kind::kBackoff) {
      *out++ = '\t';
      out = write_log10(values.log10_backoff, out);
    }
    *out++ = '\n';
  }
  text.resize(out - text.data());
}

Array<char> NgramLines::format(std::size_t part) const {
  Array<char> text;
  NgramList list;
  for (const Slice slice : parts_.at(part)) {
    list_ngrams(*table_, slice, list);
    append(list, text);
  }
  table_->release_pages();
  return text;
}

}  // namespace hashgram
