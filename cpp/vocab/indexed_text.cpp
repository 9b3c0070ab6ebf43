#include "vocab/indexed_text.hpp"

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

namespace hashgram {
namespace {

// Numbers below this are indexed through an array. No tokenizer has more pieces.
constexpr std::uint32_t kDirectNumbers = 1 << 21;

// `table` gives 0 for a new number. It is left holding each number's index plus 1.
template <class Table>
void index_through(Table& table, std::span<std::uint32_t> numbers, Array<std::uint32_t>& distinct) {
  for (std::uint32_t& number : numbers) {
    std::uint32_t& entry = table[number];
    if (entry == 0) {
      distinct.push_back(number);
      entry = static_cast<std::uint32_t>(distinct.size());
    }
    number = entry - 1;
  }
}

}  // namespace

void WordBuffer::add(std::string_view word) {
  const std::size_t begin = edges_.empty() ? 0 : edges_.back() + 1;
  const std::size_t end = begin + word.size();
  if (end >= UINT32_MAX) throw std::invalid_argument("a batch has over 4 GiB of distinct words");
  text_.resize(end + Words::kPadding);
  word.copy(&text_[begin], word.size());
  std::fill_n(&text_[end], Words::kPadding, ' ');
  edges_.push_back(static_cast<std::uint32_t>(begin));
  edges_.push_back(static_cast<std::uint32_t>(end));
}

void IndexedText::append(const IndexedText& other) {
  const auto words_before = static_cast<WordId>(words.view().count);
  const std::size_t before = indices.ids.size();
  const Words more = other.words.view();
  for (std::size_t i = 0; i < more.count; ++i) words.add(more[i]);
  indices.ids.resize(before + other.indices.ids.size());
  std::ranges::transform(other.indices.ids, indices.ids.data() + before,
                         [&](WordId index) { return words_before + index; });
  for (std::size_t i = 1; i < other.indices.offsets.size(); ++i)
    indices.offsets.push_back(static_cast<std::int64_t>(before) + other.indices.offsets[i]);
}

Array<std::uint32_t> index_numbers(std::span<std::uint32_t> numbers) {
  Array<std::uint32_t> distinct;
  std::uint32_t bits = 0;
  for (const std::uint32_t number : numbers) bits |= number;
  if (bits >= kDirectNumbers) {
    std::unordered_map<std::uint32_t, std::uint32_t> table;
    index_through(table, numbers, distinct);
    return distinct;
  }
  // The table is kept, all zeros, so that a short sentence does not pay for clearing it.
  thread_local Array<std::uint32_t> kept;
  Array<std::uint32_t> table = std::move(kept);
  table.resize(std::max<std::size_t>(table.size(), bits + 1), 0);
  index_through(table, numbers, distinct);
  for (const std::uint32_t number : distinct) table[number] = 0;
  kept = std::move(table);
  return distinct;
}

EncodedView translate(const EncodedView& indices, std::span<const WordId> ids, Encoded& out) {
  const std::int64_t first = indices.offsets.front();
  out.offsets.resize(indices.offsets.size());
  std::ranges::transform(indices.offsets, out.offsets.begin(),
                         [&](std::int64_t offset) { return offset - first; });
  out.ids.resize(out.offsets.back());
  std::ranges::transform(indices.ids.subspan(first, out.ids.size()), out.ids.begin(),
                         [&](WordId index) { return ids[index]; });
  return out.view();
}

void spell_sentence(const IndexedView& text, std::size_t sentence, std::string& out) {
  for (auto i = text.indices.offsets[sentence]; i < text.indices.offsets[sentence + 1]; ++i)
    out.append(text.words[text.indices.ids[i]]).push_back(' ');
}

}  // namespace hashgram
