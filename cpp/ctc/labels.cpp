#include "ctc/labels.hpp"

#include <algorithm>
#include <stdexcept>

namespace hashgram::ctc {
namespace {

std::string all_spellings(const std::vector<Label>& labels) {
  std::string text;
  for (const Label& label : labels) text += label.word_codes + label.phrase_codes;
  return text;
}

}  // namespace

Alphabet::Alphabet(std::vector<Label> labels, LabelId blank, bool hash_pieces)
    : speller_(all_spellings(labels)), labels_(std::move(labels)), blank_(blank) {
  if (blank >= size()) throw std::invalid_argument("the blank is not among the labels");
  for (Label& label : labels_) {
    label.has_edge =
        label.opens || label.may_open || label.phrase_codes.find(' ') != std::string::npos;
    // A label may be a byte from the inside of a character.
    const auto starts =
        std::ranges::count_if(label.text, [](char c) { return (c & 0xC0) != 0x80; });
    label.characters = label.text.empty() ? 0 : std::max(static_cast<std::uint32_t>(starts), 1U);
    for (const char byte : hash_pieces && !label.text.empty() ? label.text + '\xFF' : label.text) {
      label.multiplier *= kTextHashBase;
      label.addend = label.addend * kTextHashBase + static_cast<unsigned char>(byte) + 1;
    }
    speller_.spell(std::exchange(label.word_codes, {}), label.word_codes);
    speller_.spell(std::exchange(label.phrase_codes, {}), label.phrase_codes);
  }
}

}  // namespace hashgram::ctc
