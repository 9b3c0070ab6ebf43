#include "subword/sentencepiece_normalizer.hpp"

#include <stdexcept>

#include "text/utf8.hpp"

namespace hashgram {
namespace {

constexpr std::uint32_t kValueBit = 1U << 31;
constexpr std::uint32_t offset_of(std::uint32_t unit) { return unit >> 10 << (unit >> 6 & 8); }

}  // namespace

std::string with_plain_spaces(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; (at = text.find(kSpaceSign)) != std::string_view::npos;) {
    plain.append(text.substr(0, at)).push_back(' ');
    text.remove_prefix(at + kSpaceSign.size());
  }
  return plain.append(text);
}

SentencePieceNormalizer::SentencePieceNormalizer(const SentencePieceFile& file)
    : adds_space_(file.add_dummy_prefix), removes_extra_spaces_(file.remove_extra_whitespaces) {
  if (const std::string_view map = file.precompiled_charsmap; !map.empty()) {
    const std::size_t bytes = map.size() < 4 ? 0 : load_unaligned<std::uint32_t>(map.data());
    if (bytes < 4 || bytes > map.size() - 4) throw std::invalid_argument("its rules are damaged");
    rules_.resize(bytes / 4);
    std::memcpy(rules_.data(), map.data() + 4, bytes / 4 * 4);
    replacements_ = map.substr(4 + bytes);
  }
  for (unsigned byte = 0; byte < 256; ++byte) {
    std::size_t node = rules_.empty() ? 0 : offset_of(rules_[0]);
    bool is_rule = false;
    const bool starts_rule = step(node, byte, is_rule);
    std::uint16_t& next = stays_below_[byte] = is_rule ? 0 : starts_rule ? 1 : 256;
    for (std::size_t on = node; next % 256 != 0 && !step(on = node, next, is_rule);) ++next;
  }
  stays_below_[static_cast<unsigned char>(kSpaceSign[0])] = 0;

  std::vector<std::string_view> symbols;
  std::size_t bytes = 0;
  for (const auto& [text, score, type] : file.pieces) {
    if (type != SentencePieceFile::Type::kUserDefined || text.empty()) continue;
    bytes += symbols.emplace_back(text).size();
    stays_below_[static_cast<unsigned char>(text[0])] = 0;
  }
  user_symbols_ = PieceTrie(bytes);
  for (const std::string_view text : symbols) user_symbols_.add(text, 0);
  has_user_symbols_ = !symbols.empty();
}

bool SentencePieceNormalizer::step(std::size_t& node, unsigned char byte, bool& is_rule) const {
  if ((node ^= byte) >= rules_.size()) return false;
  const std::uint32_t unit = rules_[node];
  if ((unit & (kValueBit | 0xFF)) != byte) return false;
  node ^= offset_of(unit);
  is_rule = (unit >> 8 & 1) != 0 && node < rules_.size();
  return true;
}

// Applies the longest rule that fits. Without one, the first character stays.
SentencePieceNormalizer::Replacement SentencePieceNormalizer::replace_start(
    std::string_view text) const {
  if (const std::size_t bytes = has_user_symbols_ ? user_symbols_.longest_prefix(text).bytes : 0)
    return {bytes, text.substr(0, bytes)};
  std::size_t longest = 0, value = 0, node = rules_.empty() ? 0 : offset_of(rules_[0]);
  bool is_rule = false;
  for (std::size_t i = 0; i < text.size() && step(node, text[i], is_rule); ++i) {
    if (is_rule) longest = i + 1, value = rules_[node] & ~kValueBit;
  }
  if (longest > 0) return {longest, replacements_.c_str() + std::min(value, replacements_.size())};
  const std::size_t bytes = first_utf8_character(text).bytes;
  return {bytes, text.substr(0, bytes)};
}

std::size_t SentencePieceNormalizer::normalize(std::string_view text, Array<char>& out) const {
  char* to = out.room_for(1 + text.size() + Chunks::kPadding);
  std::size_t size = 0;
  if (adds_space_ && !text.empty()) to[size++] = ' ';
  const bool removes = removes_extra_spaces_;
  bool drops_space = removes;
  const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
  for (std::size_t at = 0; at < text.size();) {
    for (; at + 1 < text.size() && bytes[at + 1] < stays_below_[bytes[at]]; ++at) {
      const bool is_space = bytes[at] == ' ';
      to[size] = static_cast<char>(bytes[at]);
      size += static_cast<std::size_t>(!(is_space & drops_space));
      drops_space = is_space & removes;
    }
    auto [taken, replacement] = replace_start(text.substr(at));
    at += taken;
    while (drops_space && replacement.starts_with(' ')) replacement.remove_prefix(1);
    if (replacement.empty()) continue;
    drops_space = removes && replacement.back() == ' ';
    to = out.room_for(size + replacement.size() + text.size() - at + Chunks::kPadding);
    while (!replacement.empty()) {
      const bool is_sign = replacement.starts_with(kSpaceSign);
      to[size++] = is_sign ? ' ' : replacement[0];
      replacement.remove_prefix(is_sign ? kSpaceSign.size() : 1);
    }
  }
  while (removes && size > 0 && to[size - 1] == ' ') --size;
  return size;
}

}  // namespace hashgram
