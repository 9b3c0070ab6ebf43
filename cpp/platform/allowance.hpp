// What a conversion from one form of a model to another may use.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "platform/file.hpp"
#include "platform/sink.hpp"

namespace hashgram {

// The defaults keep everything in memory.
struct Allowance {
  unsigned threads = 1;
  std::size_t thread_bytes = std::size_t{1} << 40;  // for each thread to work in
  std::size_t store_bytes = SIZE_MAX;   // for what the stages send each other; the rest is spilled
  std::size_t image_bytes = SIZE_MAX;   // a larger result is mapped from a file
  std::string folder = ".";             // for what is spilled
  std::span<const std::byte> source{};  // the model that is read, if it is a mapped file

  // Drops the source's pages from resident memory. Code that reads it calls this as it goes.
  void release_source() const {
    if (!source.empty()) system::release_mapped_pages(source);
  }
};

// The result of a conversion, while it is being written.
class DraftImage final : public Sink {
 public:
  // Bytes that are never written are zero.
  DraftImage(std::size_t size, const Allowance& allowance);

  void write(std::uint64_t offset, std::span<const std::byte> bytes) override;
  [[nodiscard]] Pages finish() const;

 private:
  Pages pages_;
  std::optional<File> file_;
};

}  // namespace hashgram
