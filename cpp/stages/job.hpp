// What every stage of a build is given. docs/architecture.md follows a corpus through the stages.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "shuffle/row_writer.hpp"
#include "stages/channels.hpp"

namespace hashgram {

// With many more shards than this, the chunks of a shuffle get too small to be efficient.
inline constexpr std::uint64_t kPreferredShards = 1000;

enum class Product : std::uint8_t {
  kModel,   // n-grams are counted, and their probabilities are estimated
  kCounts,  // n-grams are only counted
  kImport,  // n-grams arrive with their probabilities
};

struct BuildOptions {
  unsigned order = 5;
  Product product = Product::kModel;
  bool boundaries = true;            // whether sentences get <s> and </s>
  bool continuation_counts = false;  // whether the lower orders use them, as in Kneser-Ney
  std::vector<std::uint64_t> prune;  // for each order, the highest count to drop; may be empty
  std::uint64_t sampled_rows = 0;    // about how many rows to sample for deleted interpolation
  std::uint64_t padded_words = 0;    // the least vocabulary size that smoothing assumes
  bool interpolate_unigrams = true;  // if false, <unk> gets all the mass that unigrams give up
  float start_log10 = -99;           // what is stored for <s>, which is never predicted
  // Counting is fastest in shards that fit the cache. A large corpus gets larger shards, so that
  // there are not too many, but only up to `max_shard_rows`.
  std::uint64_t shard_rows = 1 << 14;
  std::uint64_t max_shard_rows = 1 << 26;
  std::size_t buffer_bytes = 32 << 20;  // the most that one thread's ShuffleBuffer may take
};

struct BuildJob {
  BuildOptions options;
  std::shared_ptr<Store> store;
  Numbering numbering;
  Workload workload;
  ShardPlan plan;
  TableSpec table;
  bool is_worker = false;  // whether this is one task of a cluster, whose driver made the plan

  [[nodiscard]] bool prunes() const {
    return !options.prune.empty() || numbering.ids > numbering.words;
  }
  [[nodiscard]] bool has_listed_counts() const { return workload.listed_sources > 0; }
  [[nodiscard]] double predictable_words() const {
    return static_cast<double>(std::max<std::uint64_t>(
        options.padded_words, numbering.words - (options.boundaries ? 1 : 0)));
  }
  // Within the limit in the options, buffers grow with the number of shards, so that chunks do not
  // get too small.
  [[nodiscard]] std::uint64_t buffer_bytes() const;
  [[nodiscard]] ShuffleBuffer make_buffer() const;
  // Reads which n-grams of a shard survive pruning, by order. The arrays are empty if all do.
  [[nodiscard]] std::vector<Array<std::uint8_t>> kept(std::uint32_t index) const;

  // Sends each child of a shard the entries of `column` for the suffixes that the child reported.
  template <class T>
  void send_to_children(std::uint32_t index, Channel<T> channel, const Array<T>& column) const {
    Array<std::uint32_t> links;
    Array<T> gathered;
    for (ChunkReader reader(*store, channels::kChildLinks[index]); !reader.done();) {
      const std::uint32_t child = reader.read(links).sequence.sender.task;
      gathered.resize(links.size());
      for (std::size_t i = 0; i < links.size(); ++i) gathered[i] = column[links[i]];
      store->write(channel[child], gathered);
    }
  }
};

}  // namespace hashgram
