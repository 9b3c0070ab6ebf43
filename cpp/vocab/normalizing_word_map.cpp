#include "vocab/normalizing_word_map.hpp"

#include <algorithm>

#include "platform/parallel.hpp"
#include "text/lines.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kBatchBytes = 1 << 20;

bool is_one_character(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }) == 1;
}

bool may_change(std::string_view word) {
  return !is_surely_nfc(word) && word.find('\n') == std::string_view::npos;
}

}  // namespace

std::vector<OtherForm> find_other_forms(WordId size,
                                        const std::function<std::string_view(WordId)>& spelling,
                                        const Normalizer& normalizer) {
  std::vector<OtherForm> found;
  std::vector<WordId> ids;
  std::vector<std::string_view> forms;
  std::string joined;
  for (WordId next = 0; next < size;) {
    ids.clear();
    forms.clear();
    joined.clear();
    for (; next < size && joined.size() < kBatchBytes; ++next) {
      const std::string_view word = spelling(next);
      if (!may_change(word)) continue;
      joined.append(word).push_back('\n');
      ids.push_back(next);
    }
    if (ids.empty()) break;
    const std::string composed = normalizer(joined);
    split_lines(composed, forms);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const std::string_view word = spelling(ids[i]);
      if (forms.at(i) != word && !(is_one_character(word) && is_one_character(forms[i])))
        found.push_back({ids[i], std::string(forms[i])});
    }
    poll_interrupt();
  }
  return found;
}

NormalizingWordMap::NormalizingWordMap(const WordMap& words, Normalizer normalizer,
                                       bool index_other_forms)
    : words_(&words), normalizer_(std::move(normalizer)) {
  if (!index_other_forms) return;
  const auto spelling = [&](WordId id) { return words.spelling(id); };
  for (const auto& [id, composed] : find_other_forms(words.size(), spelling, normalizer_)) {
    if (other_forms_.intern(composed) == other_ids_.size()) other_ids_.push_back(id);
  }
}

void NormalizingWordMap::find(const Words& words, WordId* ids) const {
  words_->find(words, ids);
  if (has_other_forms() || (!words.ascii && words.count > 0 &&
                            !is_surely_nfc({words.text, words.edges[2 * words.count - 1]})))
    find_again(words, ids);
}

void NormalizingWordMap::find_again(const Words& words, WordId* ids) const {
  std::string text;
  std::vector<std::size_t> positions;
  bool changes = false;
  for (std::size_t i = 0; i < words.count; ++i) {
    if (ids[i] != kUnknown || words[i].find('\n') != std::string_view::npos) continue;
    const bool may = !is_surely_nfc(words[i]);
    if (!may && !has_other_forms()) continue;
    changes |= may;
    text.append(words[i]).push_back('\n');
    positions.push_back(i);
  }
  if (positions.empty()) return;
  if (changes) text = normalizer_(text);

  Array<std::uint32_t> edges;
  for (std::size_t start = 0; start < text.size(); start = edges.back() + 1) {
    edges.push_back(static_cast<std::uint32_t>(start));
    edges.push_back(static_cast<std::uint32_t>(std::min(text.find('\n', start), text.size())));
  }
  text.append(Words::kPadding, ' ');
  const Words again{text.data(), edges.data(), std::min(edges.size() / 2, positions.size())};
  Array<WordId> found(again.count);
  if (has_other_forms()) {
    other_forms_.find(again, found.data());
    for (std::size_t i = 0; i < again.count; ++i) {
      if (found[i] != kNoWord) ids[positions[i]] = other_ids_[found[i]];
    }
  }
  if (!changes) return;
  words_->find(again, found.data());
  for (std::size_t i = 0; i < again.count; ++i) {
    if (found[i] != kUnknown) ids[positions[i]] = found[i];
  }
}

}  // namespace hashgram
