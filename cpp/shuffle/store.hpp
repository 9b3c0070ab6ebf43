// Where a build's stages leave their results for each other: in memory, on disk, or in a folder
// that a cluster shares. The stages do not know which.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "platform/memory.hpp"

namespace hashgram {

// Unless said, the recipient is a piece of the plan.
enum class Topic : std::uint8_t {
  kTokens,     // to 0: each block of the corpus, in its reader's ids
  kWords,      // to a reader: its words and their counts
  kMergedIds,  // to a reader: the id of each of its words among all readers'
  kRenumber,   // to a reader: the final id of each of its words
  kPlan,       // to 0: the vocabulary and the pieces
  kRows,       // n-grams to count
  kTrie,       // the distinct n-grams
  kCounts,     // their counts and contexts
  kKept,       // which of them survive pruning
  kLinks,      // from each child: the ids here of its lowest suffixes
  kReport,     // to 0: sizes and counts of counts
  kQuestions,  // held-out n-grams
  kAnswers,    // to 0: their counts
  kSample,     // to 0: n-grams sampled from the corpus
  kLower,      // from the parent: the probabilities of the lowest suffixes
  kValues,     // log probabilities, and backoffs if they are already known
  kBackoffs,   // from the pieces in which the n-grams are contexts
  kNodes,      // from the parent: the nodes of the lowest suffixes
  kSeeds,      // to 0: each segment's seed
  kUnigrams,   // to 0
  kGaps,       // to 0: contexts that an imported model does not list
  kBlanks,     // to 0: n-grams of an imported model that have no probability yet
};

struct Mailbox {
  Topic topic;
  std::uint32_t recipient = 0;
  auto operator<=>(const Mailbox&) const = default;
};

struct Label {
  std::uint64_t sequence = 0;  // orders a mailbox, so that results do not depend on timing
  std::uint32_t shape = 0;     // for the stages' own use
};

struct Parcel {
  Label label;
  std::uint32_t file = 0;  // with `offset` and `pages`, the store's note of where the bytes are
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::vector<std::byte*> pages;
};

// Safe for threads. A mailbox is read only once all posting to it has ended.
class Store {
 public:
  virtual ~Store() = default;

  virtual void post_bytes(Mailbox mailbox, Label label, std::span<const std::byte> bytes) = 0;
  virtual void read_bytes(const Parcel& parcel, std::size_t offset, std::span<std::byte> bytes) = 0;
  // In order of sequence.
  virtual std::vector<Parcel> parcels(Mailbox mailbox) = 0;
  // The mailbox will not be read again.
  virtual void discard(Mailbox mailbox) = 0;

  template <class Items>
  void post(Mailbox mailbox, Label label, const Items& items) {
    post_bytes(mailbox, label, std::as_bytes(std::span(items)));
  }
  template <class T>
  void read(const Parcel& parcel, Array<T>& items) {
    items.resize(parcel.size / sizeof(T));
    read_bytes(parcel, 0, std::as_writable_bytes(std::span(items)));
  }
  // The parcels of a mailbox, end to end.
  template <class T>
  Array<T> read_all(Mailbox mailbox) {
    Array<T> items;
    for (const Parcel& parcel : parcels(mailbox)) {
      const std::size_t before = items.size();
      items.resize(before + parcel.size / sizeof(T));
      read_bytes(parcel, 0, std::as_writable_bytes(std::span(items).subspan(before)));
    }
    return items;
  }
};

// Arrays of different types in one mailbox, read back in the order written.
class ColumnWriter {
 public:
  ColumnWriter(Store& store, Mailbox mailbox) : store_(&store), mailbox_(mailbox) {}
  template <class Items>
  void write(const Items& items) {
    store_->post(mailbox_, {next_++}, items);
  }

 private:
  Store* store_;
  Mailbox mailbox_;
  std::uint64_t next_ = 0;
};

class ColumnReader {
 public:
  ColumnReader(Store& store, Mailbox mailbox) : store_(&store), parcels_(store.parcels(mailbox)) {}
  template <class T>
  void read(Array<T>& items) {
    store_->read(parcels_.at(next_++), items);
  }
  template <class T>
  Array<T> next() {
    Array<T> items;
    read(items);
    return items;
  }

 private:
  Store* store_;
  std::vector<Parcel> parcels_;
  std::size_t next_ = 0;
};

}  // namespace hashgram
