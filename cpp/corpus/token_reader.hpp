// Reads back a corpus whose words have been numbered.
#pragma once

#include <map>

#include "corpus/channels.hpp"
#include "shuffle/row_writer.hpp"

namespace hashgram {

// Reads the chunks of channels::kTokens, and translates each reader's word ids into the final ones.
class TokenReader {
 public:
  TokenReader(Store& store, std::size_t context) : store_(&store), context_(context) {}

  // Returns the tokens [begin, end) of a block. The `context` tokens before them are valid too, and
  // ShuffleBuffer::kSlack cells after them are readable.
  std::span<const Token> read(const Chunk& block, std::size_t begin, std::size_t end) {
    if (renumberings_.size() > kCachedReaders) renumberings_.clear();
    auto [entry, is_new] = renumberings_.try_emplace(block.label.tag);
    if (is_new) entry->second = store_->read_all(channels::kFinalIds[block.label.tag]);
    const WordId* renumbered = entry->second.data();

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
  static constexpr std::size_t kCachedReaders = 4;

  Store* store_;
  std::size_t context_;
  std::map<std::uint32_t, Array<WordId>> renumberings_;
  Array<Token> tokens_;
};

}  // namespace hashgram
