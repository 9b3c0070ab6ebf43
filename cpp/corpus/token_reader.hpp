// Reads back a corpus whose words have been numbered.
#pragma once

#include <map>

#include "corpus/channels.hpp"
#include "shuffle/row_writer.hpp"

namespace hashgram {

// Keeps the final ids of the last few readers, or of more if they take less than `most_bytes`.
class FinalIds {
 public:
  FinalIds(Store& store, std::size_t most_bytes) : store_(&store), most_bytes_(most_bytes) {}

  const WordId* operator[](std::uint32_t reader) {
    if (const auto found = ids_.find(reader); found != ids_.end()) return found->second.data();
    if (ids_.size() > 4 && bytes_ > most_bytes_) *this = {*store_, most_bytes_};
    const Array<WordId>& ids = ids_[reader] = store_->read_all(channels::kFinalIds[reader]);
    bytes_ += ids.size() * sizeof(WordId);
    return ids.data();
  }

 private:
  Store* store_;
  std::size_t most_bytes_;
  std::size_t bytes_ = 0;
  std::map<std::uint32_t, Array<WordId>> ids_;
};

// Reads the chunks of channels::kTokens, and translates each reader's word ids into the final ones.
class TokenReader {
 public:
  TokenReader(Store& store, std::size_t context)
      : store_(&store), context_(context), final_ids_(store, 0) {}

  // Returns the tokens [begin, end) of a block. The `context` tokens before them are valid too, and
  // ShuffleBuffer::kSlack cells after them are readable.
  std::span<const Token> read(const Chunk& block, std::size_t begin, std::size_t end) {
    const WordId* renumbered = final_ids_[block.label.tag];
    const std::size_t lead = std::min(begin, context_);
    tokens_.resize(context_ + end - begin + ShuffleBuffer::kSlack);
    std::fill_n(tokens_.begin(), context_, kNoWord);
    const std::span<Token> stored(&tokens_[context_ - lead], lead + end - begin);
    store_->read_bytes(block, (begin - lead) * sizeof(Token), std::as_writable_bytes(stored));
    for (Token& token : stored) {
      if (token != kNoWord) token = renumbered[word_of(token)] | (token & kOpens);
    }
    return stored.subspan(lead);
  }

 private:
  Store* store_;
  std::size_t context_;
  FinalIds final_ids_;
  Array<Token> tokens_;
};

}  // namespace hashgram
