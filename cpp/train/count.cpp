#include "train/count.hpp"

#include <algorithm>

namespace hashgram {
namespace {

constexpr std::uint8_t kLargeCount = 255;  // stored apart

// As a row's payload, either `raw` alone or both.
struct Tally {
  std::uint64_t raw;
  std::uint64_t left_words;  // distinct words seen just before the n-gram
};
using Tallies = std::vector<Array<Tally>>;  // by order

// Of the piece's own rows. What its children report, of its one order, goes into `reported`.
Tallies tally_rows(const Job& job, std::uint32_t index, Trie& trie, Array<Tally>& reported) {
  Tallies tallies(trie.orders() + 1);
  for (unsigned order = 1; order <= trie.orders(); ++order)
    tallies[order].reserve(trie.names(order).capacity());
  enter_rows(job, index, trie,
             [&](const Rows& rows, std::size_t row, unsigned order, std::uint32_t id) {
               const bool from_child = rows.shape.extra > 2;
               Array<Tally>& level = from_child ? reported : tallies[order];
               if (id >= level.size()) [[unlikely]]
                 level.resize(trie.size(order), {});
               level[id].raw += rows.shape.extra == 0 ? 1 : rows.payload<std::uint64_t>(row);
               if (from_child) level[id].left_words += rows.payload<Tally>(row).left_words;
             });
  for (unsigned order = 1; order <= trie.orders(); ++order)
    tallies[order].resize(trie.size(order), {});
  return tallies;
}

// Sets aside whole rows by a hash of their words, so that the choice does not depend on the plan.
// A row of weight w below the stride stands for `stride` tokens, with chance w / stride.
void sample_rows(const Job& job, std::uint32_t index, const Trie& trie, const Tallies& tallies) {
  const unsigned top = job.options.order;
  const std::uint64_t stride = job.numbering.rows / job.options.sampled_rows + 1;
  Array<Token> cells;
  const auto hashes = trie.hashes(false);
  for (unsigned order = 1; order <= trie.orders(); ++order) {
    for (std::uint32_t id = 0; id < trie.size(order); ++id) {
      const std::uint64_t weight = tallies[order][id].raw;
      if (((hashes[order][id] >> 40) * stride >> 24) >= weight) continue;
      const std::uint64_t stands_for = std::max(weight, stride);
      cells.resize(cells.size() + top + 2, kNoWord);
      trie.spell(order, id, &cells[cells.size() - 2 - order]);
      std::memcpy(&cells[cells.size() - 2], &stands_for, sizeof stands_for);
    }
  }
  job.store->post({Topic::kSample}, {index}, cells);
}

void add_to_suffixes(const Trie& trie, unsigned first_order, Tallies& tallies) {
  for (unsigned order = trie.orders(); order >= std::max(first_order, 2U); --order) {
    const Name* names = trie.names(order).data();
    const Tally* level = tallies[order].data();
    Tally* suffixes = tallies[order - 1].data();
    for (std::size_t id = 0; id < trie.size(order); ++id) {
      suffixes[names[id].suffix].raw += level[id].raw;
      ++suffixes[names[id].suffix].left_words;
    }
  }
}

// Posts which n-grams survive, and returns how many do at each order.
std::vector<std::uint64_t> prune(const Job& job, std::uint32_t index, const Trie& trie,
                                 const Tallies& tallies) {
  std::vector<std::uint64_t> survivors(trie.orders() + 1);
  ColumnWriter writer(*job.store, {Topic::kKept, index});
  Array<std::uint8_t> kept(1, 1);
  Array<std::uint8_t> shorter;
  for (unsigned order = 1; order <= trie.orders(); ++order) {
    survivors[order] = trie.size(order);
    if (!job.prunes()) continue;
    const bool owned = order >= job.plan[index].first_order;
    const bool limited = owned && order > 1 && !job.options.prune.empty();
    std::swap(kept, shorter);
    kept.resize(trie.size(order));
    for (std::size_t id = 0; id < kept.size(); ++id) {
      const Name name = trie.names(order)[id];
      const bool frequent = !limited || tallies[order][id].raw > job.options.prune[order - 1];
      kept[id] =
          shorter[name.suffix] & static_cast<int>(frequent && name.word < job.numbering.words);
    }
    survivors[order] = std::ranges::count(kept, 1);
    if (owned) writer.write(kept);
  }
  return survivors;
}

// Posts the counts that the smoothing method works on, a byte each.
CountsOfCounts post_counts(const Job& job, unsigned order, const Array<Name>& names,
                           const Array<Tally>& tallies, ColumnWriter& writer) {
  const bool adjusted = job.options.adjusted_counts && order < job.options.order;
  const WordId start = job.numbering.start;
  Array<std::uint8_t> small(names.size());
  Array<std::uint64_t> large;
  std::array<CountsOfCounts, 4>
      partial{};  // so that equal counts in a row do not wait on each other
  for (std::size_t id = 0; id < names.size(); ++id) {
    const std::uint64_t count =
        adjusted && names[id].word != start ? tallies[id].left_words : tallies[id].raw;
    small[id] = static_cast<std::uint8_t>(std::min<std::uint64_t>(count, kLargeCount));
    if (count >= kLargeCount) large.push_back(count);
    ++partial[id % partial.size()][std::min<std::uint64_t>(count, 7)];
  }
  writer.write(small);
  writer.write(large);
  CountsOfCounts total{};
  for (const CountsOfCounts& part : partial) {
    std::ranges::transform(total, part, total.begin(), std::plus{});
  }
  return total;
}

void post_counts_as_values(const Array<Tally>& tallies, ColumnWriter& writer) {
  Array<std::uint32_t> halves(tallies.size());
  for (const unsigned shift : {0, 32}) {
    for (std::size_t id = 0; id < halves.size(); ++id) {
      halves[id] = static_cast<std::uint32_t>(tallies[id].raw >> shift);
    }
    writer.write(halves);
  }
}

}  // namespace

Trie start_trie(const Job& job, std::uint32_t index) {
  const Piece& piece = job.plan[index];
  Trie trie(piece.last_order);
  if (index == 0) {
    Array<Name> words(job.numbering.ids);
    for (WordId word = 0; word < words.size(); ++word) words[word] = {word, 0};
    trie.level(1) = Interner(std::move(words));
    return trie;
  }
  std::uint64_t rows = 0;
  for (const Parcel& parcel : job.store->parcels({Topic::kRows, index})) {
    rows += parcel.size / sizeof(Token) / RowShape::of(parcel).width();
  }
  rows = std::min(rows, job.numbering.piece_rows * 2);
  // A guess at the share that is distinct; a level grows if it is wrong.
  for (unsigned order = 1; order <= trie.orders(); ++order) {
    trie.level(order).reserve(rows * std::min(order, 5U) / 7);
  }
  return trie;
}

void count_piece(const Job& job, std::uint32_t index) {
  const Piece& piece = job.plan[index];
  Trie trie = start_trie(job, index);
  Array<Tally> reported;
  Tallies tallies = tally_rows(job, index, trie, reported);
  if (job.options.sampled_rows > 0) sample_rows(job, index, trie, tallies);
  for (std::size_t id = 0; id < reported.size(); ++id) {
    tallies.back()[id] = {tallies.back()[id].raw + reported[id].raw, reported[id].left_words};
  }
  add_to_suffixes(trie, piece.first_order, tallies);
  send_suffixes(job, index, trie,
                [&](std::uint32_t id) { return tallies[piece.first_order - 1][id]; });
  const std::vector<std::uint64_t> survivors = prune(job, index, trie, tallies);

  const bool estimates = job.options.product == Product::kModel;
  std::vector<Array<std::uint32_t>> context_ids;
  if (estimates) context_ids = trie.context_ids();
  ColumnWriter writer(*job.store, {estimates ? Topic::kCounts : Topic::kValues, index});
  std::vector<Report> reports;
  for (unsigned order = piece.first_order; order <= piece.last_order; ++order) {
    Report& report = reports.emplace_back(Report{index, order, survivors[order], {}});
    if (estimates) {
      report.counts_of_counts = post_counts(job, order, trie.names(order), tallies[order], writer);
      writer.write(context_ids[order]);
    } else {
      post_counts_as_values(tallies[order], writer);
    }
  }
  job.store->post({Topic::kReport}, {index}, reports);
}

void StoredCounts::read(ColumnReader& reader) {
  const auto small = reader.next<std::uint8_t>();
  const auto large = reader.next<std::uint64_t>();
  reader.read(context);
  count.resize(small.size());
  std::uint32_t contexts = 0;
  for (const std::uint32_t id : context) contexts = std::max(contexts, id + 1);
  followers.assign(contexts, {});
  for (std::size_t id = 0, next_large = 0; id < small.size(); ++id) {
    count[id] = small[id] < kLargeCount ? small[id] : large[next_large++];
    followers[context[id]].add(count[id]);
  }
}

}  // namespace hashgram
