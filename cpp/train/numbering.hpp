// Merges the readers' words into one vocabulary, most frequent first.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "text/nfc.hpp"
#include "train/job.hpp"
#include "vocab/word_list.hpp"

namespace hashgram {

struct VocabularyRule {
  // Words outside these limits become <unk>. Listed words are in the model even if never seen.
  std::optional<std::vector<std::string>> listed;
  std::uint64_t most_frequent = UINT64_MAX;
  std::uint64_t min_count = 0;
  // Words not among these are counted, and then pruned with every n-gram that holds them.
  std::optional<std::vector<std::string>> unpruned;
  // The tokenizer's own token for unknown text, if it has one. It is counted as <unk>.
  std::string unknown_token;
  // Bytes that the vocabulary may take. Past that, std::length_error says how many it needs.
  std::uint64_t memory = UINT64_MAX;
};

// Sets job.numbering, but for its rows, and tells each reader its words' new ids. Returns the
// spellings that the model stores. The result does not depend on which reader had which block.
WordList number_words(Job& job, std::span<const std::uint32_t> readers, const VocabularyRule& rule,
                      const Normalizer& normalizer);

}  // namespace hashgram
