#include "ctc/labels.hpp"

#include <stdexcept>

#include "text/utf8.hpp"

namespace hashgram::ctc {
namespace {

std::u32string code_points(std::string_view text) {
  std::u32string characters;
  while (!text.empty()) {
    const auto [bytes, character] = first_utf8_character(text);
    characters.push_back(character);
    text.remove_prefix(bytes);
  }
  return characters;
}

std::u32string characters_of_keys(const std::vector<LabelSpec>& specs) {
  std::u32string characters;
  for (const LabelSpec& spec : specs) characters += code_points(spec.word_key + spec.phrase_key);
  return characters;
}

}  // namespace

Alphabet::Alphabet(const std::vector<LabelSpec>& specs, LabelId blank, bool hash_pieces)
    : speller_(characters_of_keys(specs)), blank_(blank) {
  if (blank >= specs.size()) throw std::invalid_argument("the blank is not among the labels");
  for (const LabelSpec& spec : specs) {
    Label& label = labels_.emplace_back();
    label.opens = spec.opens;
    label.stands_alone = spec.stands_alone;
    label.has_edge =
        spec.opens || spec.stands_alone || spec.phrase_key.find(' ') != std::string::npos;
    label.characters = static_cast<std::uint32_t>(code_points(spec.text).size());
    for (const char byte : hash_pieces && !spec.text.empty() ? spec.text + '\xFF' : spec.text) {
      label.multiplier *= kTextHashBase;
      label.addend = hash_with_byte(label.addend, byte);
    }
    speller_.spell(spec.word_key, label.word_codes);
    speller_.spell(spec.phrase_key, label.phrase_codes);
    label.text = spec.text;
    label.tokens = spec.tokens;
  }
}

}  // namespace hashgram::ctc
