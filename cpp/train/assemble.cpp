#include "train/assemble.hpp"

#include <numeric>

#include "train/estimate.hpp"
#include "platform/parallel.hpp"
#include "table/placement.hpp"

namespace hashgram {
namespace {

struct Seed {
  std::uint32_t segment;
  std::uint32_t seed;
};

struct Columns {
  Array<float> log10;
  Array<float> backoff;
};

std::vector<Columns> read_values(const Job& job, const Smoothing* smoothing, std::uint32_t index,
                                 const Trie& trie) {
  std::vector<Columns> levels(trie.orders() + 1);
  ColumnReader reader(*job.store, {Topic::kValues, index});
  Array<std::uint8_t> ends;  // whether each n-gram ends a sentence
  Array<std::uint8_t> shorter;
  for (unsigned order = 1; order <= trie.orders(); ++order) {
    const Array<Name>& names = trie.names(order);
    const bool owned = order >= job.plan[index].first_order;
    if (owned) reader.read(levels[order].log10);
    if (owned && smoothing == nullptr) reader.read(levels[order].backoff);
    if (smoothing == nullptr || (order == job.options.order && order > 1)) continue;

    std::swap(ends, shorter);
    ends.resize(names.size());
    for (std::size_t id = 0; id < names.size(); ++id) {
      ends[id] = order == 1 ? static_cast<std::uint8_t>(names[id].word == job.numbering.end)
                            : shorter[names[id].suffix];
    }
    if (!owned) continue;
    const auto [usual, after_end] = unsent_backoffs(job, *smoothing, order);
    levels[order].backoff.resize(names.size());
    for (std::size_t id = 0; id < names.size(); ++id)
      levels[order].backoff[id] = ends[id] != 0 ? after_end : usual;
  }
  return levels;
}

// An import's n-grams have their backoffs, and only learn here that they are contexts.
void receive_backoffs(const Job& job, std::uint32_t index, Trie& trie,
                      std::vector<Columns>& levels) {
  const bool imports = job.options.product == Product::kImport;
  Array<Token> gaps;
  for_each_rows(*job.store, {Topic::kBackoffs, index}, [&](const Rows& rows, Label) {
    trie.find(rows, [&](unsigned order, std::size_t row, std::uint32_t id, bool last) {
      if (!last) return;
      if (id == kAbsent) {
        gaps.append(rows.tokens(row).begin(), rows.tokens(row).end());
      } else if (float& backoff = levels[order].backoff[id]; !imports || is_no_context(backoff)) {
        backoff = rows.payload<float>(row);
      }
    });
  });
  if (!gaps.empty()) job.store->post({Topic::kGaps}, {index}, gaps);
  for (unsigned order = 1; order <= trie.orders(); ++order) trie.level(order).drop_index();
}

// In the root, nodes are word ids.
Array<Node> post_unigrams(const Job& job, const Columns& columns) {
  Array<Values> unigrams(job.numbering.words);
  for (std::size_t id = 0; id < unigrams.size(); ++id)
    unigrams[id] = {columns.log10[id], columns.backoff[id]};
  job.store->post({Topic::kUnigrams}, {}, unigrams);
  Array<Node> nodes(job.numbering.ids, kNoNode);
  std::iota(nodes.begin(), nodes.begin() + job.numbering.words, 0);
  return nodes;
}

// Replaces the nodes of the order below with this order's.
void fill_segment(Segment& segment, unsigned lanes, const Array<Name>& names,
                  const Array<std::uint8_t>& kept, const Columns& columns, Array<Node>& nodes,
                  std::span<Bucket> buckets) {
  Array<Node> suffixes(names.size());
  Array<WordId> words(names.size());
  for (std::size_t id = 0; id < names.size(); ++id) {
    suffixes[id] = kept.empty() || kept[id] != 0 ? nodes[names[id].suffix] : kNoNode;
    words[id] = names[id].word;
  }
  nodes.resize(names.size());
  place_ngrams(segment, lanes, {suffixes, words, columns.log10, columns.backoff}, buckets, nodes);
}

}  // namespace

void assemble_piece(const Job& job, const Blueprint& blueprint, const Smoothing* smoothing,
                    std::uint32_t index, Sink& sink) {
  Store& store = *job.store;
  const Piece& piece = job.plan[index];
  Trie trie(store, {Topic::kTrie, index}, piece.last_order);
  std::vector<Columns> levels = read_values(job, smoothing, index, trie);
  receive_backoffs(job, index, trie, levels);
  const auto kept = job.kept(index);

  Array<Node> nodes =
      index == 0 ? post_unigrams(job, levels[1]) : store.read_all<Node>({Topic::kNodes, index});
  Array<Bucket> buckets;
  std::vector<Seed> seeds;
  for (unsigned order = piece.first_order, at = index; index > 0 && order <= piece.last_order;
       ++order) {
    poll_interrupt();
    Segment segment = blueprint.segments[at];
    buckets.clear();
    buckets.resize(segment.buckets);
    fill_segment(segment, blueprint.header.lanes(order), trie.names(order), kept[order],
                 levels[order], nodes, buckets);
    sink.write(ImageLayout(blueprint.header).buckets + segment.first_bucket * sizeof(Bucket),
               std::as_bytes(std::span(buckets)));
    if (segment.seed != 0) seeds.push_back({at, segment.seed});
    at = segment.first_child;
  }
  store.post({Topic::kSeeds}, {index}, seeds);
  job.hand_down(index, Topic::kNodes, nodes);
  for (const Topic topic : {Topic::kTrie, Topic::kValues, Topic::kBackoffs, Topic::kKept,
                            Topic::kNodes, Topic::kLinks}) {
    store.discard({topic, index});
  }
}

void assemble_front(const Job& job, const Blueprint& blueprint, const WordList& spellings,
                    Sink& sink) {
  std::vector<Segment> segments = blueprint.segments;
  for (const Seed seed : job.store->read_all<Seed>({Topic::kSeeds}))
    segments[seed.segment].seed = seed.seed;
  const Pages front(ImageLayout(blueprint.header).buckets);
  write_front(blueprint.header, blueprint.ngram_counts, segments,
              job.store->read_all<Values>({Topic::kUnigrams}), spellings, front.bytes());
  sink.write(0, front.bytes());
  sink.flush();
}

}  // namespace hashgram
