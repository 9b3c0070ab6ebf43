#include <cmath>

#include "compact/convert.hpp"
#include "platform/parallel.hpp"
#include "train/importer.hpp"

namespace hashgram::compact {
namespace {

constexpr std::size_t kTaskParents = 1 << 15;

// Identifies an n-gram by its suffix and its oldest word, which is enough to spell it out.
struct NgramKey {
  std::uint64_t suffix : 38;
  std::uint64_t word : kLabelBits;
};

// What must be kept of an n-gram in order to read its children.
struct Listed {
  Ngram ngram;
  // These are the children of its context. Each of its own children has one of them as its context.
  Children middle;
};

class Expander {
 public:
  Expander(const Trie& trie, Importer& importer) : trie_(&trie), importer_(&importer) {
    const WordId words = trie.unigrams().spec().words;
    shorter_ = PagedArray<Listed>(words);
    keys_.emplace_back(words);
    for (WordId word = 0; word < words; ++word) {
      shorter_[word] = {trie.unigram(word), {0, words}};
      keys_[0][word] = {0, word};
    }
  }

  void add_order(unsigned order, unsigned threads) {
    const Level& level = trie_->level(order);
    std::uint64_t next = 0;
    for (const Listed& parent : shorter_) {
      require_sound(parent.ngram.children.begin == next);
      next += parent.ngram.children.size;
    }
    require_sound(next == level.size());

    const std::uint64_t kept = order < trie_->order() ? level.size() : 0;
    listed_ = PagedArray<Listed>(kept);
    keys_.emplace_back(kept);
    parallel_runs(
        shorter_.size(), kTaskParents, threads, [&](std::size_t first, std::size_t end, unsigned) {
          Importer::Feed feed(*importer_, {order, first / kTaskParents}, order);
          for (std::size_t parent = first; parent < end; ++parent) {
            prefetch(shorter_.data() + shorter_[std::min(parent + 8, end - 1)].middle.begin);
            add_children(order, parent, feed);
          }
          feed.close();
        });

    shorter_ = std::move(listed_);
  }

 private:
  void add_children(unsigned order, std::uint64_t parent, Importer::Feed& feed) {
    const Level& level = trie_->level(order);
    const auto& [suffix, middle] = shorter_[parent];
    std::array<WordId, kMaxOrder> words;
    std::uint64_t at = parent;
    for (unsigned n = order - 1; n > 0; at = keys_[--n][at].suffix)
      words[order - n] = keys_[n - 1][at].word;

    for (std::uint32_t rank = 0; rank < suffix.children.size; ++rank) {
      const std::uint32_t label = level.label(suffix.children, rank);
      require_sound(label < middle.size);
      const Ngram& context = shorter_[middle.begin + label].ngram;
      Ngram ngram = level.ngram(Probe(suffix, context), rank);
      level.take_logarithms(std::array{&ngram});
      require_sound(!std::isnan(ngram.probability.log10));
      words[0] = keys_[order - 2][middle.begin + label].word;
      feed.add({words.data(), order}, {ngram.probability.log10, ngram.backoff.log10});
      if (rank % 4096 == 4095) poll_interrupt();
      if (listed_.size() == 0) continue;
      listed_[suffix.children.begin + rank] = {ngram, context.children};
      keys_[order - 1][suffix.children.begin + rank] = {parent, words[0]};
    }
  }

  const Trie* trie_;
  Importer* importer_;
  std::vector<PagedArray<NgramKey>> keys_;  // for each order so far
  PagedArray<Listed> shorter_;
  PagedArray<Listed> listed_;
};

}  // namespace

Pages expand(const Trie& trie, unsigned threads) {
  const Table& unigrams = trie.unigrams();
  Array<Values> values;
  values.append(unigrams.unigrams().begin(), unigrams.unigrams().end());
  std::uint64_t ngrams = 0;
  for (unsigned order = 2; order <= trie.order(); ++order) ngrams += trie.level(order).size();
  Importer importer({.order = trie.order(),
                     .expected_ngrams = ngrams,
                     .closes_sentences = unigrams.spec().closes_sentences,
                     .rule = unigrams.spec().rule},
                    words_of(unigrams.vocabulary()), std::move(values));
  {
    Expander expander(trie, importer);
    for (unsigned order = 2; order <= trie.order(); ++order) expander.add_order(order, threads);
  }
  return importer.finish(threads).image;
}

}  // namespace hashgram::compact
