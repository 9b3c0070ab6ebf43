#include "platform/allowance.hpp"

#include <algorithm>
#include <array>

namespace hashgram {

DraftImage::DraftImage(std::size_t size, const Allowance& allowance) {
  if (size <= allowance.image_bytes) {
    pages_ = Pages(size);
  } else {
    file_.emplace(allowance.folder, File::Mode::kScratch)
        .write(size - 1, std::array<std::byte, 1>{});
  }
}

void DraftImage::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  if (file_) return file_->write(offset, bytes);
  std::ranges::copy(bytes, pages_.bytes().subspan(offset).begin());
}

Pages DraftImage::finish() const { return file_ ? Pages(file_->map(), file_->size()) : pages_; }

}  // namespace hashgram
