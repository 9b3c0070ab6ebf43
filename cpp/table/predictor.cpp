#include "table/predictor.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/falling_rank.hpp"
#include "platform/parallel.hpp"
#include "table/nodes.hpp"

namespace hashgram {
namespace {

constexpr std::ptrdiff_t kLeastBusyContext = 24;  // n-grams

std::uint32_t hash_of(std::span<const WordId> words) {
  std::uint64_t hash = 0;
  for (const WordId word : words) hash = ((hash ^ hash >> 32) + word + 1) * kGoldenRatio;
  return static_cast<std::uint32_t>(hash >> 32);
}

std::size_t bin_of(std::uint32_t hash, std::size_t bins) {
  return std::uint64_t{hash} * bins >> 32;
}

bool better(const Prediction& a, const Prediction& b) {
  return std::pair(falling_rank(a.log10), a.word) < std::pair(falling_rank(b.log10), b.word);
}

// Gives the backoffs of the suffixes of a context that the table stores, shortest first.
Array<float> backoffs_of(const TableReader& table, std::span<const WordId> context) {
  Array<float> backoffs;
  while (backoffs.size() < context.size()) {
    const auto place = table.find(context.last(backoffs.size() + 1));
    if (!place) break;
    backoffs.push_back(table.values(*place).log10_backoff);
  }
  return backoffs;
}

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
    std::uint32_t ngram;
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
        static_cast<std::uint32_t>(i)};
  }

  Index index;
  Array<Node> kept;
  const auto context_of = [&](const Entry& entry) {
    return list[entry.ngram].first(list.order - 1);
  };
  for (std::size_t bin = 0; bin < bins; ++bin) {
    Entry* first = entries.data() + starts[bin];
    Entry* const end = entries.data() + starts[bin + 1];
    std::ranges::sort(first, end, {}, [](const Entry& e) { return std::pair(e.rank, e.word); });
    starts[bin] = static_cast<std::uint32_t>(kept.size());
    while (first < end) {
      const auto hash = static_cast<std::uint32_t>(first->rank >> 32);
      const std::span run(
          first, std::find_if(first, end, [&](const Entry& e) { return e.rank >> 32 != hash; }));
      const auto context = context_of(*first);
      first += run.size();
      // Two contexts rarely have the same hash. If they do, both are kept as nodes.
      if (std::ssize(run) < kLeastBusyContext || !std::ranges::all_of(run, [&](const Entry& e) {
            return std::ranges::equal(context_of(e), context);
          })) {
        for (const Entry& entry : run) kept.push_back(nodes[entry.ngram]);
        continue;
      }
      for (const Entry& entry : run)
        index.predictions.push_back({entry.word, list.values[entry.ngram].log10});
      index.busy_hashes.push_back(hash);
      index.busy_contexts.append(context.begin(), context.end());
      index.busy_starts.push_back(static_cast<std::uint32_t>(index.predictions.size()));
    }
  }
  starts[bins] = static_cast<std::uint32_t>(kept.size());
  index.bins = std::move(starts);
  // A copy has no room to spare.
  index.nodes = Array<Node>(kept);
  index.predictions = Array<Prediction>(index.predictions);
  return index;
}

std::span<const Prediction> Predictor::next_words(std::span<const WordId> context,
                                                  Array<Prediction>& scratch) const {
  std::uint32_t segment = 0;
  for (std::size_t i = context.size(); i-- > 0;)
    segment = table_->segments()[segment].child(context[i]);
  const Index& sorted = index(segment);
  const std::uint32_t hash = hash_of(context);

  const std::size_t busy =
      std::ranges::lower_bound(sorted.busy_hashes, hash) - sorted.busy_hashes.begin();
  if (busy < sorted.busy_hashes.size() && sorted.busy_hashes[busy] == hash &&
      std::equal(context.begin(), context.end(),
                 sorted.busy_contexts.data() + busy * context.size())) {
    return {sorted.predictions.data() + sorted.busy_starts[busy],
            sorted.predictions.data() + sorted.busy_starts[busy + 1]};
  }

  const std::size_t bin = bin_of(hash, sorted.bins.size() - 1);
  NgramList list;
  spell_nodes(*table_, segment,
              {sorted.nodes.data() + sorted.bins[bin], sorted.nodes.data() + sorted.bins[bin + 1]},
              list);
  scratch.clear();
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (std::ranges::equal(list[i].first(context.size()), context))
      scratch.push_back({list[i].back(), list.values[i].log10});
  }
  return scratch;
}

std::vector<Prediction> Predictor::best(std::span<const WordId> context, std::size_t k) const {
  context = context.last(std::min<std::size_t>(context.size(), table_->order() - 1));
  const Array<float> backoffs = backoffs_of(*table_, context);
  const Rule rule = table_->header().rule;
  const WordId start = table_->vocabulary().boundaries().start;
  std::vector<Prediction> heap;  // the worst on top
  std::array<WordId, kMaxOrder> ngram{};
  std::ranges::copy(context, ngram.begin());
  Array<Prediction> scratch;

  for (std::size_t length = backoffs.size() + 1; k > 0 && length-- > 0;) {
    for (const auto [word, log10] : next_words(context.last(length), scratch)) {
      const Prediction candidate{word, rule.score(log10, length, context.size(), backoffs)};
      if (std::isinf(candidate.log10) && candidate.log10 < 0) break;
      if (heap.size() == k && !better(candidate, heap.front())) break;
      // A word that also follows a longer context has already been scored there.
      ngram[context.size()] = word;
      if (word == start || (length < backoffs.size() &&
                            table_->find({&ngram[context.size() - length - 1], length + 2})))
        continue;
      heap.push_back(candidate);
      std::ranges::push_heap(heap, better);
      if (heap.size() > k) {
        std::ranges::pop_heap(heap, better);
        heap.pop_back();
      }
    }
  }
  std::ranges::sort_heap(heap, better);
  return heap;
}

Array<float> Predictor::all(std::span<const WordId> context) const {
  context = context.last(std::min<std::size_t>(context.size(), table_->order() - 1));
  const Array<float> backoffs = backoffs_of(*table_, context);
  const Rule rule = table_->header().rule;
  Array<float> scores(table_->header().words);
  for (std::size_t word = 0; word < scores.size(); ++word)
    scores[word] = rule.score(table_->unigrams()[word].log10, 0, context.size(), backoffs);
  Array<Prediction> scratch;
  for (std::size_t length = 1; length <= backoffs.size(); ++length) {
    for (const auto [word, log10] : next_words(context.last(length), scratch))
      scores[word] = rule.score(log10, length, context.size(), backoffs);
  }
  return scores;
}

void Predictor::sparse(std::span<const WordId> context, SparseScores& scores) const {
  context = context.last(std::min<std::size_t>(context.size(), table_->order() - 1));
  const Array<float> backoffs = backoffs_of(*table_, context);
  const Rule rule = table_->header().rule;
  const bool backs_off = rule.kind != Rule::Kind::kNoBackoff;
  scores.shift = rule.score(0, 0, context.size(), backoffs);
  scores.from_unigrams = backs_off || context.empty();
  scores.layers.clear();
  for (std::size_t length = 1; length <= backoffs.size(); ++length) {
    if (backs_off || length == context.size())
      scores.layers.push_back({context.last(length),
                               next_words(context.last(length), scores.scratch[length]),
                               rule.score(0, length, context.size(), backoffs)});
  }
}

std::vector<std::span<const WordId>> Predictor::busiest_contexts(std::size_t least_words,
                                                                 std::size_t most) const {
  std::vector<std::pair<std::size_t, std::span<const WordId>>> found;
  for (std::size_t segment = 0; segment < indexes_.size(); ++segment) {
    const Index* sorted = indexes_[segment];
    if (sorted == nullptr) return {};
    const std::size_t length = table_->segments()[segment].order - 1;
    for (std::size_t i = 0; length > 0 && i < sorted->busy_hashes.size(); ++i) {
      const std::size_t words = sorted->busy_starts[i + 1] - sorted->busy_starts[i];
      if (words >= least_words)
        found.emplace_back(words, std::span(&sorted->busy_contexts[i * length], length));
    }
  }
  std::ranges::stable_sort(found, std::greater(), [](const auto& each) { return each.first; });
  std::vector<std::span<const WordId>> contexts;
  for (std::size_t i = 0; i < std::min(most, found.size()); ++i)
    contexts.push_back(found[i].second);
  return contexts;
}

}  // namespace hashgram
