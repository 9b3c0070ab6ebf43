// The checksums of a model file's blocks. docs/file-format.md defines them.
//
// A block's checksum is the sum of a hash of each of its cache lines. So writers that share a block
// can each sum what they wrote, in any order, and nobody has to read the file back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace hashgram {

inline constexpr std::size_t kChecksumBlock = 1 << 20;

// Gives what some bytes add to the checksum of each block that they reach into, starting with block
// offset / kChecksumBlock. The offset must be a multiple of a cache line, and the last line is
// filled up with zeros.
std::vector<std::uint64_t> block_checksums(std::uint64_t offset, std::span<const std::byte> bytes);

}  // namespace hashgram
