// What every stage of a build knows. docs/architecture.md follows a corpus through the stages.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "shuffle/plan.hpp"
#include "smooth/smoothing.hpp"

namespace hashgram {

enum class Product : std::uint8_t {
  kModel,   // rows are counted, and probabilities estimated
  kCounts,  // rows are counted
  kImport,  // rows bring their values
};

struct BuildOptions {
  unsigned order = 5;
  Product product = Product::kModel;
  bool boundaries = true;
  bool adjusted_counts = false;      // Kneser-Ney's: below the top order, distinct left neighbours
  std::vector<std::uint64_t> prune;  // for each order, the highest count to drop; or empty
  std::uint64_t sampled_rows = 0;    // about how many to set aside for deleted interpolation
  std::uint64_t padded_words = 0;    // V is at least this
  bool interpolate_unigrams = true;  // otherwise <unk> gets all that the unigrams free
  float start_log10 = -99;           // what is stored for <s>, which is never predicted
  // Counting is fastest in pieces that fit the cache; a large corpus gets larger ones, up to the
  // limit.
  std::uint64_t piece_rows = 1 << 14;
  std::uint64_t max_piece_rows = 1 << 26;
  std::size_t outbox_bytes = 32 << 20;
};

// The ids that a build has settled on.
struct Numbering {
  WordId words = 0;  // in the model
  WordId ids = 0;    // with those that are counted and then pruned
  WordId start = kNoWord;
  WordId end = kNoWord;
  std::uint64_t rows = 0;
  std::uint64_t piece_rows = 0;    // the size that the plan aims at
  std::uint64_t singletons = 0;    // words seen once
  std::uint64_t unseen_words = 0;  // listed words that the corpus lacks, which have the last ids
  std::uint64_t other_forms = 0;   // words whose stored spelling is not their NFC
  std::uint64_t merged_spellings = 0;  // words that the corpus spells in more than one way
};

struct Job {
  BuildOptions options;
  std::shared_ptr<Store> store;
  Numbering numbering;
  Plan plan;

  [[nodiscard]] bool prunes() const {
    return !options.prune.empty() || numbering.ids > numbering.words;
  }
  [[nodiscard]] double predictable_words() const {
    return static_cast<double>(std::max<std::uint64_t>(
        options.padded_words, numbering.words - (options.boundaries ? 1 : 0)));
  }
  // Within the options' bound, it grows with the pieces, so that parcels do not get small.
  [[nodiscard]] std::uint64_t outbox_bytes() const;
  [[nodiscard]] Outbox outbox(Topic topic) const;
  // Which of a piece's n-grams survive, for each order that it holds; empty arrays if all do.
  [[nodiscard]] std::vector<Array<std::uint8_t>> kept(std::uint32_t index) const;

  // Gives each child of a piece the entries of `column` for the child's lowest suffixes.
  template <class T>
  void hand_down(std::uint32_t index, Topic topic, const Array<T>& column) const {
    Array<std::uint32_t> links;
    Array<T> gathered;
    for (const Parcel& parcel : store->parcels({Topic::kLinks, index})) {
      store->read(parcel, links);
      gathered.resize(links.size());
      for (std::size_t i = 0; i < links.size(); ++i) gathered[i] = column[links[i]];
      store->post({topic, static_cast<std::uint32_t>(parcel.label.sequence)}, {}, gathered);
    }
  }
};

// What counting tells of one order of one piece.
struct Report {
  std::uint32_t piece;
  std::uint32_t order;
  std::uint64_t ngrams;  // after pruning
  CountsOfCounts counts_of_counts;
};

}  // namespace hashgram
