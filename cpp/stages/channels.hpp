// Everything that the stages of a build send to each other. Unless a comment says otherwise, a
// channel has one partition for each shard. docs/architecture.md says which stage uses which.
#pragma once

#include <array>

#include "corpus/channels.hpp"
#include "corpus/numbering.hpp"
#include "model/values.hpp"
#include "shuffle/chunk_index.hpp"
#include "shuffle/plan.hpp"
#include "smooth/smoothing.hpp"
#include "table/listing.hpp"
#include "table/writer.hpp"

namespace hashgram {

// How much a build has to do.
struct Workload {
  std::uint64_t rows = 0;            // the number of predicted tokens, or of imported n-grams
  std::uint64_t shard_rows = 0;      // the size of shard that the plan aims at
  std::uint64_t listed_sources = 0;  // see train/listed_counts.hpp
};

// Identifies an n-gram within a shard, by its oldest word and the id of its suffix in the order
// below. A unigram's suffix is 0.
struct NgramKey {
  WordId word;
  std::uint32_t suffix;
};

struct NgramCounts {
  std::uint64_t raw;
  std::uint64_t continuation;  // the number of distinct words seen just before the n-gram
};

// Describes one order of one shard.
struct ShardReport {
  std::uint32_t shard;
  std::uint32_t order;
  std::uint64_t ngrams;  // after pruning
  CountsOfCounts counts_of_counts;
  std::uint64_t cut = 0;  // see ListedCounts::cut()
};

// What one shard has found out about listed counts.
struct CountAudit {
  // Which part of the n-gram in `words` has a count below what the longer n-grams need: its
  // context, or the n-gram itself, as their suffix.
  enum class Fault : std::uint32_t { kNone, kContext, kSuffix };

  std::uint64_t is_cut = 0;
  Fault fault = Fault::kNone;
  std::uint32_t order = 0;
  std::uint64_t count = 0;
  std::uint64_t needed = 0;
  std::array<WordId, kMaxOrder> words{};
};

// What the corpus says about the n-gram of one order that ends at one held-out token.
struct HeldOutCounts {
  std::uint32_t row;
  std::uint32_t order;
  std::uint64_t count;
  ContextStatistics context;
};

// A placeholder's number counts those before it in its shard.
struct PlaceholderId {
  std::uint32_t shard;
  std::uint32_t number;
};
struct PlaceholderBackoff {
  std::uint32_t number;
  float backoff;  // of its context
};

struct ImportStatistics {
  std::uint64_t duplicates = 0;
  std::uint64_t placeholders = 0;
  // For each order, this is the sum of the hashes of the n-grams that are contexts, minus the sum
  // for those that have a backoff. In most files the two sets are the same. The total over all
  // shards is then 0, and the contexts of that order need not be looked for.
  std::array<std::uint64_t, kMaxOrder + 1> balance{};
};

namespace channels {

// Partition 0 of these holds the plan, for the workers of a cluster to load.
inline constexpr Channel<Workload> kWorkload{4};
inline constexpr Channel<TableSpec> kTableSpec{7};
inline constexpr Channel<Numbering> kNumbering{8};
inline constexpr Channel<Shard> kShards{9};
// These tell a cluster's tasks what they could otherwise learn only from all the other tasks. The
// first two have one partition for each task of the shuffle.
inline constexpr Channel<ChunkRecord> kBlocksToShuffle{60};
inline constexpr Channel<Slice> kSlicesToShuffle{61};
inline constexpr Channel<CountsOfCounts> kCountsOfCounts{62};  // in partition 0, by order
inline constexpr Channel<SegmentPlan> kSegmentPlans{63};
// Partition 0 has the table's bytes that the driver must write, each chunk after its u64 offset.
inline constexpr Channel<std::byte> kEdges{64};

// These bring n-grams to the shard that holds them.
inline constexpr Channel<RowsOf<NoPayload>> kTextRows{10};          // one for each token
inline constexpr Channel<RowsOf<std::uint64_t>> kWeightedRows{11};  // from stored counts
inline constexpr Channel<RowsOf<Values>> kImportedRows{12};

// Each child sends its parent the suffixes of its lowest order, with their counts unless this is an
// import. The parent notes in kChildLinks its own id for each, in one chunk for each child.
inline constexpr Channel<RowsOf<NgramCounts>> kChildCounts{13};
inline constexpr Channel<RowsOf<NoPayload>> kChildSuffixes{14};
inline constexpr Channel<std::uint32_t> kChildLinks{15};
// The parent later sends back these columns, with one entry for each of those suffixes.
inline constexpr Channel<double> kSuffixProbabilities{16};
inline constexpr Channel<Address> kSuffixAddresses{17};

// These are the columns that a shard keeps for its own later stages, with one chunk for each order.
// kKeys starts at order 1, and the others at the lowest order that the shard holds.
inline constexpr Channel<NgramKey> kKeys{18};
inline constexpr Channel<std::uint8_t> kSmallCounts{19};
inline constexpr Channel<std::uint64_t> kLargeCounts{20};  // only those that do not fit a byte
inline constexpr Channel<std::uint32_t> kContextIds{21};
inline constexpr Channel<std::uint8_t> kKept{22};  // 0 if pruned; not written if nothing is pruned
inline constexpr Channel<float> kLog10{23};
inline constexpr Channel<float> kGivenBackoffs{24};  // only for an import or a table of counts

// This carries the backoff of a context to the shard that stores the context as an n-gram.
inline constexpr Channel<RowsOf<float>> kBackoffs{25};
// This carries held-out n-grams, each with its row number, to the shards that hold their suffixes.
inline constexpr Channel<RowsOf<std::uint32_t>> kHeldOutRows{26};

// A placeholder asks for the backoff of its context, and gets its suffix's log10 from the parent.
inline constexpr Channel<RowsOf<PlaceholderId>> kPlaceholderContexts{70};
inline constexpr Channel<RowsOf<PlaceholderBackoff>> kPlaceholderBackoffs{71};
inline constexpr Channel<float> kSuffixLog10{72};

// All shards write to partition 0 of the remaining channels.
inline constexpr Channel<ShardReport> kReports{27};
inline constexpr Channel<HeldOutCounts> kHeldOutCounts{28};
inline constexpr Channel<RowsOf<std::uint64_t>> kSampledRows{29};  // each with its weight
inline constexpr Channel<Values> kUnigrams{30};
inline constexpr Channel<Receipt> kReceipts{31};
inline constexpr Channel<ImportStatistics> kImportStatistics{32};
// An imported model needs these as contexts, but does not list them.
inline constexpr Channel<RowsOf<NoPayload>> kMissingContexts{33};

// These are for listed counts. A child sends its parent the total count that ends in each suffix.
inline constexpr Channel<RowsOf<std::uint64_t>> kListedNgrams{50};
inline constexpr Channel<RowsOf<std::uint64_t>> kListedContexts{51};
inline constexpr Channel<RowsOf<std::uint64_t>> kListedSuffixes{52};
inline constexpr Channel<std::uint64_t> kCutCounts{53};  // a column by context, if any were cut
inline constexpr Channel<CountAudit> kCountAudits{54};   // in partition 0, if any shard has one

// The importer writes the unigrams that it is given to partition 0, for the root shard.
inline constexpr Channel<Values> kImportedUnigrams{35};

}  // namespace channels

}  // namespace hashgram
