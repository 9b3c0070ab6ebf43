#include "train/held_out.hpp"

#include <numeric>

#include "train/count.hpp"

namespace hashgram {
namespace {

struct Answer {
  std::uint32_t row;
  std::uint32_t order;
  std::uint64_t count;
  Followers followers;
};

unsigned reach_of(std::span<const Token> row) {
  unsigned order = 1;
  while (order < row.size() && extends(row[row.size() - order], row[row.size() - order - 1]))
    ++order;
  return order;
}

}  // namespace

void ask_about(const Job& job, const Rows& rows) {
  Outbox outbox = job.outbox(Topic::kQuestions);
  outbox.begin(RowShape::with<std::uint32_t>(job.options.order), 0);
  for (std::uint32_t row = 0; row < rows.size(); ++row) {
    (void)job.plan.walk(rows.tokens(row),
                        [&](std::uint32_t piece) { outbox.add(piece, rows.tokens(row), row); });
  }
  outbox.flush();
}

void answer_piece(const Job& job, std::uint32_t index) {
  Store& store = *job.store;
  const Piece& piece = job.plan[index];
  const auto cells = store.read_all<Token>({Topic::kQuestions, index});
  if (cells.empty()) return;
  const Rows asked{cells, RowShape::with<std::uint32_t>(job.options.order)};
  const Rows asked_contexts{cells, RowShape::with<std::uint64_t>(job.options.order - 1)};

  // The questions are few, so they are indexed, and the piece's n-grams matched against them.
  const std::size_t orders = piece.last_order;
  Trie ngrams(orders);
  Trie contexts(orders - 1);
  Array<std::uint32_t> ngram_ids(asked.size() * orders, kAbsent);
  Array<std::uint32_t> context_ids(asked.size() * orders, 0);
  ngrams.insert(asked, [&](unsigned order, std::size_t row, std::uint32_t id, bool) {
    ngram_ids[row * orders + order - 1] = id;
  });
  if (orders > 1) {
    contexts.insert(asked_contexts, [&](unsigned order, std::size_t row, std::uint32_t id, bool) {
      context_ids[row * orders + order] = id;
    });
  }

  const Trie trie(store, {Topic::kTrie, index}, orders);
  ColumnReader reader(store, {Topic::kCounts, index});
  Array<std::uint32_t> same_ngram(1, 0);
  Array<std::uint32_t> same_context;
  StoredCounts stored;
  std::vector<Answer> answers;
  for (unsigned order = 1; order <= orders; ++order) {
    const Array<Name>& names = trie.names(order);
    same_ngram = ngrams.level(order).match(names, same_ngram);
    same_context = order == 1 ? Array<std::uint32_t>(names.size(), 0)
                              : contexts.level(order - 1).match(names, same_context);
    if (order < piece.first_order) continue;

    stored.read(reader);
    Array<std::uint64_t> counts(ngrams.size(order), 0);
    Array<Followers> followers(order == 1 ? 1 : contexts.size(order - 1), Followers{});
    for (std::size_t id = 0; id < names.size(); ++id) {
      if (same_context[id] == kAbsent) continue;
      followers[same_context[id]] = stored.followers[stored.context[id]];
      if (same_ngram[id] != kAbsent) counts[same_ngram[id]] = stored.count[id];
    }
    for (std::size_t row = 0; row < asked.size(); ++row) {
      const std::size_t at = row * orders + order - 1;
      if (order > reach_of(asked.tokens(row))) continue;
      answers.push_back({asked.payload<std::uint32_t>(row), order, counts[ngram_ids[at]],
                         followers[context_ids[at]]});
    }
  }
  store.post({Topic::kAnswers}, {index}, answers);
  store.discard({Topic::kQuestions, index});
}

HeldOut::HeldOut(const Job& job, std::size_t rows, bool left_out)
    : reach_(rows, 0),
      counts_(job.options.order, Array<std::uint64_t>(rows, 0)),
      followers_(job.options.order, Array<Followers>(rows, Followers{})) {
  Array<Answer> answers;
  for (const Parcel& parcel : job.store->parcels({Topic::kAnswers})) {
    job.store->read(parcel, answers);
    for (Answer& answer : answers) {
      if (left_out) {
        --answer.followers.with_count[std::min<std::uint64_t>(answer.count--, 3)];
        ++answer.followers.with_count[std::min<std::uint64_t>(answer.count, 3)];
        --answer.followers.total;
      }
      counts_[answer.order - 1][answer.row] = answer.count;
      followers_[answer.order - 1][answer.row] = answer.followers;
      reach_[answer.row] = std::max(reach_[answer.row], static_cast<std::uint8_t>(answer.order));
    }
  }
  job.store->discard({Topic::kAnswers});
}

Array<double> HeldOut::probabilities(const Smoothing& smoothing, const Statistics& statistics,
                                     bool unseen) const {
  Array<std::uint32_t> own_context(size());
  std::iota(own_context.begin(), own_context.end(), 0);
  const Array<std::uint64_t> zeros(unseen ? size() : 0, 0);
  Array<double> lower(size(), 1 / statistics.predictable_words);
  Array<double> probability(size());
  Array<double> backoff(size());
  for (unsigned order = 1; order <= counts_.size(); ++order) {
    smoothing.estimate(
        {order, unseen ? zeros : counts(order), own_context, lower, {}, followers(order)},
        probability, backoff);
    for (std::size_t i = 0; i < size(); ++i)
      lower[i] = order <= reach_[i] ? probability[i] : lower[i];
  }
  return lower;
}

}  // namespace hashgram
