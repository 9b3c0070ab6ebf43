#include <cmath>

#include "compact/channels.hpp"
#include "compact/convert.hpp"
#include "import/importer.hpp"
#include "platform/parallel.hpp"
#include "shuffle/local_store.hpp"

namespace hashgram::compact {
namespace {

struct Span {
  std::uint32_t begin;
  std::uint32_t size;

  static Span of(Children children) {
    return {static_cast<std::uint32_t>(children.begin), children.size};
  }
};

// What must be kept of an n-gram in order to read the next order. In a row, its words follow this.
struct Listed {
  std::uint32_t position;
  Span children;
  // These are the children of its context. Each of its own children has one of them as its context.
  Span middle;
  float probability;
  float backoff;
};

// An n-gram on its way to its context, which has its other words and the rest of its probability.
struct Unspelled {
  std::uint32_t context;
  std::uint32_t position;
  WordId last_word;
  Span children;
  Weight probability;
  Weight backoff;
  float suffix_probability;
};

constexpr unsigned kListedCells = sizeof(Listed) / kCellBytes;
constexpr unsigned kUnspelledCells = sizeof(Unspelled) / kCellBytes;

// The n-grams at one range of positions of one order.
class ListedRange {
 public:
  ListedRange(Store& store, unsigned order, std::uint32_t range, std::size_t range_size)
      : width_(kListedCells + order) {
    load_rows(store, rows_on(Traffic::kToPositions, order)[range], cells_);
    rows_.resize(cells_.size() / width_);
    for (std::uint32_t row = 0; row < rows_.size(); ++row)
      rows_[cells_[std::size_t{row} * width_] - range * range_size] = row;
  }

  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] const Token* row(std::size_t i) const {
    return &cells_[std::size_t{rows_[i]} * width_];
  }
  Listed operator[](std::size_t i) const { return load_unaligned<Listed>(row(i)); }
  [[nodiscard]] std::span<const WordId> words(std::size_t i) const {
    return {row(i) + kListedCells, width_ - kListedCells};
  }

 private:
  unsigned width_;
  Array<Token> cells_;
  Array<std::uint32_t> rows_;
};

// Reads one order at a time. It holds only small ranges of n-grams, and keeps the rest in a store.
class Expander {
 public:
  Expander(const Trie& trie, Importer& importer, const Allowance& allowance)
      : trie_(&trie),
        importer_(&importer),
        allowance_(&allowance),
        store_(allowance.store_bytes, allowance.folder) {
    const WordId words = trie.unigrams().spec().words;
    const auto list_words = [&](std::size_t, unsigned, ShuffleBuffer& buffer) {
      const RowWriter writer(buffer, rows_on(Traffic::kToPositions, 1), kListedCells + 1, {});
      for (WordId word = 0; word < words; ++word) {
        const Listed listed{word, Span::of(trie.unigram(word).children), {0, words}, 0, 0};
        send(listed, {&word, 1}, range_size(1), writer);
      }
    };
    run_senders(store_, ranges(1), words * std::size_t{kListedCells + 1}, allowance, 1, list_words);
  }

  void add_order(unsigned order) {
    require_sound(size(order) < UINT32_MAX);
    std::vector<Span> covered(ranges(order - 1));
    run_senders(store_, ranges(order - 1), size(order) * kUnspelledCells, *allowance_,
                ranges(order - 1), [&](std::size_t range, unsigned, ShuffleBuffer& buffer) {
                  covered[range] = read_children(order, range, buffer);
                });
    std::uint64_t next = 0;
    for (const Span span : covered)
      require_sound(span.begin == std::exchange(next, next + span.size));
    require_sound(next == size(order));
    run_senders(store_, std::max<std::size_t>(ranges(order), 1),
                size(order) * (kListedCells + order), *allowance_, ranges(order - 1),
                [&](std::size_t range, unsigned, ShuffleBuffer& buffer) {
                  spell_ngrams(order, range, buffer);
                });
  }

 private:
  [[nodiscard]] std::uint64_t size(unsigned order) const {
    return order == 1 ? trie_->unigrams().spec().words : trie_->level(order).size();
  }
  // A range of contexts makes one feed, so it should not be small.
  [[nodiscard]] std::size_t range_size(unsigned order) const {
    return partition_rows(std::max<std::uint64_t>(size(order), 200 * Importer::kFeedSize),
                          2 * kCellBytes * (kListedCells + order), *allowance_);
  }
  [[nodiscard]] std::size_t ranges(unsigned order) const {
    return (size(order) + range_size(order) - 1) / range_size(order);
  }

  static void send(const Listed& listed, std::span<const WordId> words, std::uint32_t range_size,
                   const RowWriter<NoPayload>& writer) {
    std::array<Token, kListedCells + kMaxOrder + ShuffleBuffer::kSlack> row;
    put_row(row.data(), listed);
    std::ranges::copy(words, &row[kListedCells]);
    writer.copy(listed.position / range_size, row.data());
  }

  // Sends the children of a range to their contexts. Returns their positions.
  Span read_children(unsigned order, std::uint32_t range, ShuffleBuffer& buffer) {
    constexpr std::uint32_t kBetweenReleases = 1 << 18;
    const Level& level = trie_->level(order);
    const auto parents_each = static_cast<std::uint32_t>(range_size(order - 1));
    const ListedRange parents(store_, order - 1, range, parents_each);
    // Each task is its own sender, so that the table does not depend on the timing of threads.
    const RowWriter writer(buffer, rows_on(Traffic::kToContexts, order), kUnspelledCells,
                           {0, range});
    std::array<Token, kUnspelledCells + ShuffleBuffer::kSlack> row{};
    const std::uint32_t first = parents[0].children.begin;
    std::uint32_t position = first;
    for (std::size_t i = 0; i < parents.size(); ++i) {
      prefetch(parents.row(std::min(i + 8, parents.size() - 1)));
      const Listed parent = parents[i];
      require_sound(parent.children.begin == position);
      Probe probe{};
      probe.among = {position, parent.children.size};
      for (std::uint32_t rank = 0; rank < parent.children.size; ++rank, ++position) {
        const std::uint32_t label = level.label(probe.among, rank);
        require_sound(label < parent.middle.size);
        const Ngram ngram = level.ngram(probe, rank);
        const Unspelled sent{parent.middle.begin + label, position,
                             parents.words(i).back(),     Span::of(ngram.children),
                             ngram.probability,           ngram.backoff,
                             parent.probability};
        put_row(row.data(), sent);
        writer.copy(sent.context / parents_each, row.data());
        if (position % kBetweenReleases != 0) continue;
        allowance_->release_source();
        poll_interrupt();
      }
    }
    return {first, position - first};
  }

  // Gives the importer the n-grams whose contexts are in one range.
  void spell_ngrams(unsigned order, std::uint32_t range, ShuffleBuffer& buffer) {
    const Level& level = trie_->level(order);
    const std::size_t first = range * range_size(order - 1);
    const std::size_t listed_each = range_size(order);
    const ListedRange contexts(store_, order - 1, range, range_size(order - 1));
    store_.discard(rows_on(Traffic::kToPositions, order - 1)[range]);
    const RowWriter writer(buffer, rows_on(Traffic::kToPositions, order), kListedCells + order, {});
    Importer::Feed feed(*importer_, {order, range}, order);
    const auto arrived = channel_for<Unspelled>(Traffic::kToContexts, order)[range];
    Array<Unspelled> rows;
    Array<float> backed_off;
    Array<Weight> weights;
    std::array<WordId, kMaxOrder> words;
    for (ChunkReader reader(store_, arrived); !reader.done(); poll_interrupt()) {
      reader.read(rows);
      backed_off.resize(rows.size());
      weights.resize(rows.size());
      for (std::size_t i = 0; i < rows.size(); ++i) {
        backed_off[i] = rows[i].suffix_probability * contexts[rows[i].context - first].backoff;
        weights[i] = rows[i].probability;
      }
      level.add_backing_off(backed_off, weights);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const Unspelled& row = rows[i];
        require_sound(!std::isnan(weights[i].log10));
        *std::ranges::copy(contexts.words(row.context - first), words.begin()).out = row.last_word;
        feed.add({words.data(), order}, {weights[i].log10, row.backoff.log10});
        if (order == trie_->order()) continue;
        send({row.position, row.children, contexts[row.context - first].children, weights[i].linear,
              row.backoff.linear},
             {words.data(), order}, listed_each, writer);
      }
    }
    feed.close();
    store_.discard(arrived);
  }

  const Trie* trie_;
  Importer* importer_;
  const Allowance* allowance_;
  LocalStore store_;
};

}  // namespace

Pages expand(const Trie& trie, const Allowance& allowance) {
  const Table& unigrams = trie.unigrams();
  Array<Values> values;
  values.append(unigrams.unigrams().begin(), unigrams.unigrams().end());
  std::uint64_t ngrams = 0;
  for (unsigned order = 2; order <= trie.order(); ++order) ngrams += trie.level(order).size();
  Importer importer({.order = trie.order(),
                     .expected_ngrams = ngrams,
                     .closes_sentences = unigrams.spec().closes_sentences,
                     .rule = unigrams.spec().rule,
                     .allowance = allowance},
                    words_of(unigrams.vocabulary()), std::move(values));
  {
    // The image is only made once the expander has gone, so the expander can use its memory.
    Allowance rest = allowance;
    rest.store_bytes = allowance.image_bytes;
    rest.thread_bytes = allowance.thread_bytes * 2 / 3;
    Expander expander(trie, importer, rest);
    for (unsigned order = 2; order <= trie.order(); ++order) expander.add_order(order);
  }
  allowance.release_source();
  return importer.finish(allowance.threads).image;
}

}  // namespace hashgram::compact
