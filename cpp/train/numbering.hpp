// Merges the readers' words into one vocabulary, and numbers them from the most frequent down.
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
  // If this is given, other words are counted and then pruned, along with every n-gram that holds
  // them.
  std::optional<std::vector<std::string>> unpruned;
  // The tokenizer's own token for unknown text, if it has one. It is counted as <unk>.
  std::string unknown_token;
  // The number of bytes that the vocabulary may take. If it needs more, a std::length_error says
  // how many.
  std::uint64_t memory = UINT64_MAX;
};

// Sets the vocabulary's fields in job.numbering, and writes the final ids of each reader's words.
// Returns the spellings that the model stores. The result does not depend on which reader read
// which block.
WordList number_words(Job& job, std::span<const std::uint32_t> readers, const VocabularyRule& rule,
                      const Normalizer& normalizer);

}  // namespace hashgram
