// Finds words that are typed in a different Unicode form from the one that the model stores.
#pragma once

#include <string>
#include <vector>

#include "text/nfc.hpp"
#include "vocab/vocabulary.hpp"
#include "vocab/word_map.hpp"

namespace hashgram {

// A word that is not in NFC, and its NFC form.
struct OtherForm {
  WordId id;
  std::string composed;
};

// Finds the words below `size` that are not in NFC. It leaves out a single character that NFC would
// turn into another single character, because such characters often stand for token ids and must
// stay distinct.
std::vector<OtherForm> find_other_forms(WordId size,
                                        const std::function<std::string_view(WordId)>& spelling,
                                        const Normalizer& normalizer);

// Looks each word up as typed, and then in NFC.
class NormalizingWordMap final : public WordMap {
 public:
  // With `index_other_forms`, a word that the model stores in another form can also be found by its
  // NFC. Making that index reads every word once. `words` must outlive this object.
  NormalizingWordMap(const WordMap& words, Normalizer normalizer, bool index_other_forms);

  [[nodiscard]] WordId size() const override { return words_->size(); }
  [[nodiscard]] Boundaries boundaries() const override { return words_->boundaries(); }
  void find(const Words& words, WordId* ids) const override;
  [[nodiscard]] std::string_view spelling(WordId id) const override { return words_->spelling(id); }
  [[nodiscard]] bool has_other_forms() const { return !other_ids_.empty(); }

 private:
  void find_again(const Words& words, WordId* ids) const;

  const WordMap* words_;
  Normalizer normalizer_;
  GrowingVocabulary other_forms_;  // the NFC of each word that is not in NFC
  Array<WordId> other_ids_;        // the model's id for each of those
};

}  // namespace hashgram
