#include "kenlm/word_map.hpp"

#include <array>

#include "kenlm/header.hpp"
#include "platform/error.hpp"
#include "platform/pipeline.hpp"

namespace hashgram::kenlm {

HashedWordMap::HashedWordMap(std::span<const std::byte> table, WordId size, Spellings word_list)
    : table_(table, kWordRecordBytes), size_(size), word_list_(word_list) {
  if (const WordId start = find_word_or_marker(kStartText); start != kUnknown)
    boundaries_.start = boundaries_.start_marker = start;
  boundaries_.end = find_word_or_marker(kEndText);
  if (boundaries_.end != kUnknown) boundaries_.end_marker = boundaries_.end;

  if (!word_list) return;
  // The list comes last, so reading it through also shows that the file is whole.
  const std::string_view text(reinterpret_cast<const char*>(word_list->data()), word_list->size());
  for (starts_.push_back(0); starts_.size() <= size;) {
    const std::size_t end = text.find('\0', starts_.back());
    if (end == std::string_view::npos)
      throw FormatError("the KenLM file is truncated: its word list is cut short");
    starts_.push_back(end + 1);
  }
  require(text.substr(0, starts_[1] - 1) == kUnknownText, "header or word list");
}

void HashedWordMap::find(const Words& words, WordId* ids) const {
  if (!word_list_) return find_by_hash(words, ids);
  frequent_.find(*this, words, ids,
                 [this](const Words& others, WordId* found) { find_by_hash(others, found); });
}

void HashedWordMap::find_by_hash(const Words& words, WordId* ids) const {
  struct Probe {
    std::uint64_t hash;
    const std::byte* home;
  };
  std::array<Probe, kInFlight> probes;
  pipeline(
      words.count,
      [&](std::size_t i) {
        const std::uint64_t hash = hash_padded_word(words[i]);
        return (probes[i % kInFlight] = {hash, table_.home(hash)}).home;
      },
      [&](std::size_t i) {
        const std::byte* record =
            table_.seek(probes[i % kInFlight].home, probes[i % kInFlight].hash);
        const WordId id =
            table_.is_filled(record) ? load_unaligned<WordId>(record + kKeyBytes) : kUnknown;
        ids[i] = id < size_ ? id : kUnknown;
      });
}

std::string_view HashedWordMap::spelling(WordId id) const {
  if (!word_list_)
    throw FormatError(
        "this KenLM file has no word list, so its words can be scored but not listed");
  if (id >= size_) return {};
  return {reinterpret_cast<const char*>(word_list_->data()) + starts_[id],
          starts_[id + 1] - starts_[id] - 1};
}

void enter_word(std::span<std::byte> table, std::uint64_t hash, WordId id) {
  const ProbingTable<std::byte> records(table, kWordRecordBytes);
  std::byte* record = records.seek(records.home(hash), hash);
  std::memcpy(record, &hash, sizeof hash);
  std::memcpy(record + kKeyBytes, &id, sizeof id);
}

}  // namespace hashgram::kenlm
