#include "corpus/word_records.hpp"

#include "platform/parallel.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kLongestRecordHead = 20;

char* write_varint(std::uint64_t number, char* out) {
  for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
  *out++ = static_cast<char>(number);
  return out;
}

std::uint64_t read_varint(std::string_view bytes, std::size_t& at) {
  std::uint64_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes[at++]);
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
}

}  // namespace

void append_record(Array<char>& records, std::string_view word, std::uint64_t count) {
  const std::size_t before = records.size();
  records.resize(before + kLongestRecordHead + word.size());
  char* out = write_varint(count, write_varint(word.size(), &records[before]));
  records.resize(out + word.copy(out, word.size()) - records.data());
}

void CountedWords::parse(std::string_view records) {
  records_ = records;
  edges_.clear();
  counts_.clear();
  for (std::size_t at = 0; at < records.size();) {
    const std::uint64_t length = read_varint(records, at);
    counts_.push_back(read_varint(records, at));
    edges_.push_back(static_cast<std::uint32_t>(at));
    edges_.push_back(static_cast<std::uint32_t>(at += length));
  }
}

void RecordWriter::add(std::string_view word, std::uint64_t count) {
  if (records_.size() + kLongestRecordHead + word.size() > kChunkBytes) flush();
  append_record(records_, word, count);
}

void RecordWriter::flush() {
  if (records_.empty()) return;
  store_->write(partition_, records_, {next_});
  ++next_.chunk;
  records_.clear();
  if (records_.capacity() > 2 * kChunkBytes) records_ = Array<char>();  // after a very long word
}

const CountedWords* RecordReader::next() {
  if (chunks_.done()) return nullptr;
  poll_interrupt();
  chunks_.read(records_);
  const std::size_t size = records_.size();
  records_.resize(size + Words::kPadding, 0);
  parsed_.parse({records_.data(), size});
  return &parsed_;
}

}  // namespace hashgram
