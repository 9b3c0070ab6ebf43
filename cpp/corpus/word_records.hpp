// The form in which words and their counts travel through a store. Each record has a word's length
// and its count, seven bits to a byte, and then its spelling.
#pragma once

#include <memory>
#include <string_view>

#include "shuffle/store.hpp"
#include "text/words.hpp"

namespace hashgram {

void append_record(Array<char>& records, std::string_view word, std::uint64_t count);

// The words of some records. They point into the records' bytes.
class CountedWords {
 public:
  // Words::kPadding readable bytes must follow the records.
  void parse(std::string_view records);

  [[nodiscard]] Words words() const {
    return {std::to_address(records_.begin()), edges_.data(), counts_.size()};
  }
  [[nodiscard]] std::span<const std::uint64_t> counts() const { return counts_; }
  // The spellings, with other bytes between them.
  [[nodiscard]] std::string_view records() const { return records_; }

 private:
  std::string_view records_;
  Array<std::uint32_t> edges_;
  Array<std::uint64_t> counts_;
};

// Writes records in small chunks, so that no reader of them needs much memory.
class RecordWriter {
 public:
  static constexpr std::size_t kChunkBytes = 64 << 10;

  RecordWriter(Store& store, Partition<char> partition, Sender sender = {})
      : store_(&store), partition_(partition), next_{sender} {}

  void add(std::string_view word, std::uint64_t count);
  void flush();

 private:
  Store* store_;
  Partition<char> partition_;
  Sequence next_;
  Array<char> records_;
};

class RecordReader {
 public:
  RecordReader(Store& store, Partition<char> partition) : chunks_(store, partition) {}

  // Returns the words of the next chunk, or null after the last. They last until the next call.
  const CountedWords* next();

 private:
  ChunkReader<char> chunks_;
  Array<char> records_;
  CountedWords parsed_;
};

}  // namespace hashgram
