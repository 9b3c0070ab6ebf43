#include "table/predictor.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "platform/parallel.hpp"
#include "table/nodes.hpp"

namespace hashgram {
namespace {

std::uint32_t hash_of(std::span<const WordId> words) {
  std::uint64_t hash = 0;
  for (const WordId word : words) hash = ((hash ^ hash >> 32) + word + 1) * kGoldenRatio;
  return static_cast<std::uint32_t>(hash >> 32);
}

std::size_t bin_of(std::uint32_t hash, std::size_t bins) {
  return std::uint64_t{hash} * bins >> 32;
}

// Returns an integer that rises as the value falls. Unlike floats, these can be sorted even if a
// damaged file holds NaN.
std::uint32_t falling_rank(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value + 0.0F);
  return (bits >> 31) != 0 ? bits : bits ^ 0x7FFFFFFF;
}

bool better(const Prediction& a, const Prediction& b) {
  return std::pair(falling_rank(a.log10), a.word) < std::pair(falling_rank(b.log10), b.word);
}

// The backoffs of a context's suffixes, with which a stored probability is turned into a score.
class BackoffPath {
 public:
  BackoffPath(const TableReader& table, std::span<const WordId> context)
      : rule_(table.header().rule), size_(context.size()) {
    while (stored_ < size_) {
      const auto place = table.find(context.last(stored_ + 1));
      if (!place) break;
      backoffs_[stored_++] = table.values(*place).log10_backoff;
    }
  }

  // The length of the longest suffix of the context that the table stores.
  [[nodiscard]] std::size_t stored() const { return stored_; }

  // Gives the score of a word whose longest match has `length` words of context and this log10.
  [[nodiscard]] float score(float log10, std::size_t length) const {
    if (length == size_) return log10;
    for (std::size_t n = length; n < stored_; ++n) log10 += backoffs_[n];
    return rule_.apply(log10, size_ - length, stored_ == size_, backoffs_[size_ - 1]);
  }

 private:
  Rule rule_;
  std::size_t size_;
  std::size_t stored_ = 0;
  std::array<float, kMaxOrder> backoffs_{};
};

}  // namespace

Predictor::Predictor(const Table& table)
    : table_(&table.reader()), indexes_(table_->segments().size()) {}

void Predictor::prepare(unsigned threads) const {
  parallel_for(indexes_.size(), threads, [this](std::size_t segment) { index(segment); });
}

Predictor::~Predictor() {
  for (const auto& index : indexes_) delete index.load();
}

const Predictor::Index& Predictor::index(std::uint32_t segment) const {
  const Index* present = indexes_[segment];
  if (present != nullptr) return *present;
  auto made = std::make_unique<const Index>(make_index(segment));
  return indexes_[segment].compare_exchange_strong(present, made.get()) ? *made.release()
                                                                        : *present;
}

Predictor::Index Predictor::make_index(std::uint32_t segment) const {
  struct Entry {
    std::uint64_t rank;
    WordId word;
    Node node;
  };
  NgramList list;
  const auto limit =
      static_cast<Node>(node_limit(table_->segments()[segment], table_->header().words));
  Array<Node> nodes;
  list_nodes(*table_, {segment, 0, limit}, nodes);
  spell_nodes(*table_, segment, nodes, list);
  const std::size_t bins = list.size() / 4 + 1;
  Array<std::uint32_t> hashes(list.size());
  Array<std::uint32_t> starts(bins + 1, 0);
  for (std::size_t i = 0; i < list.size(); ++i)
    ++starts[bin_of(hashes[i] = hash_of(list[i].first(list.order - 1)), bins)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Array<Entry> entries(list.size());
  for (std::size_t i = 0; i < list.size(); ++i) {
    entries[--starts[bin_of(hashes[i], bins)]] = {
        std::uint64_t{hashes[i]} << 32 | falling_rank(list.values[i].log10), list[i].back(),
        nodes[i]};
  }
  for (std::size_t bin = 0; bin < bins; ++bin) {
    std::ranges::sort(entries.data() + starts[bin], entries.data() + starts[bin + 1], {},
                      [](const Entry& e) { return std::pair(e.rank, e.word); });
  }
  Index index;
  index.nodes.resize(entries.size());
  std::ranges::transform(entries, index.nodes.begin(), &Entry::node);
  index.bins = std::move(starts);
  return index;
}

template <class Visit>
void Predictor::for_each_next_word(std::span<const WordId> context, const Visit& visit) const {
  std::uint32_t segment = 0;
  for (std::size_t i = context.size(); i-- > 0;)
    segment = table_->segments()[segment].child(context[i]);
  const Index& sorted = index(segment);
  const std::uint32_t hash = hash_of(context);
  const std::size_t bin = bin_of(hash, sorted.bins.size() - 1);
  const Node* next = sorted.nodes.data() + sorted.bins[bin];
  const Node* end = sorted.nodes.data() + sorted.bins[bin + 1];

  NgramList list;
  const auto spell = [&](const Node* first, std::size_t count) {
    spell_nodes(*table_, segment, {first, count}, list);
  };
  const auto hash_at = [&](std::size_t i) { return hash_of(list[i].first(context.size())); };
  // The bin may start with another context that has many n-grams, so this gallops past it.
  constexpr std::ptrdiff_t kFirstRun = 16;
  for (std::ptrdiff_t stride = kFirstRun; stride >= kFirstRun && end - next > kFirstRun;) {
    stride = std::min(stride, end - next - 1);
    spell(next + stride, 1);
    const bool before = hash_at(0) < hash;
    next += before ? stride : 0;
    stride = before ? stride * 2 : stride / 2;
  }
  for (std::ptrdiff_t run = kFirstRun; next < end;
       next += list.size(), run = std::min<std::ptrdiff_t>(2 * run, 4096)) {
    spell(next, std::min(run, end - next));
    for (std::size_t i = 0; i < list.size(); ++i) {
      if (std::ranges::equal(list[i].first(context.size()), context)) {
        if (!visit(list[i].back(), list.values[i].log10)) return;
      } else if (hash_at(i) > hash) {
        return;
      }
    }
  }
}

std::vector<Prediction> Predictor::best(std::span<const WordId> context, std::size_t k) const {
  context = context.last(std::min<std::size_t>(context.size(), table_->order() - 1));
  const BackoffPath path(*table_, context);
  const WordId start = table_->vocabulary().boundaries().start;
  std::vector<Prediction> heap;  // the worst on top
  std::array<WordId, kMaxOrder> ngram{};
  std::ranges::copy(context, ngram.begin());

  for (std::size_t length = path.stored() + 1; k > 0 && length-- > 0;) {
    for_each_next_word(context.last(length), [&](WordId word, float log10) {
      const Prediction candidate{word, path.score(log10, length)};
      if (std::isinf(candidate.log10) && candidate.log10 < 0) return false;
      if (heap.size() == k && !better(candidate, heap.front())) return false;
      // A word that also follows a longer context has already been scored there.
      ngram[context.size()] = word;
      if (word == start || (length < path.stored() &&
                            table_->find({&ngram[context.size() - length - 1], length + 2})))
        return true;
      heap.push_back(candidate);
      std::ranges::push_heap(heap, better);
      if (heap.size() > k) {
        std::ranges::pop_heap(heap, better);
        heap.pop_back();
      }
      return true;
    });
  }
  std::ranges::sort_heap(heap, better);
  return heap;
}

Array<float> Predictor::all(std::span<const WordId> context) const {
  context = context.last(std::min<std::size_t>(context.size(), table_->order() - 1));
  const BackoffPath path(*table_, context);
  Array<float> scores(table_->header().words);
  for (std::size_t word = 0; word < scores.size(); ++word)
    scores[word] = path.score(table_->unigrams()[word].log10, 0);
  for (std::size_t length = 1; length <= path.stored(); ++length) {
    for_each_next_word(context.last(length), [&](WordId word, float log10) {
      scores[word] = path.score(log10, length);
      return true;
    });
  }
  return scores;
}

}  // namespace hashgram
