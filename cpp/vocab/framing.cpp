#include "vocab/framing.hpp"

#include <algorithm>

#include "platform/cpu.hpp"

namespace hashgram {

void frame(const EncodedView& encoded, const Boundaries& boundaries, const Framing& framing,
           TokenStream& stream) {
  // A marker that the model has no word for can never be taken literally.
  const auto marker = [&](WordId id, WordId word) {
    return framing.literal_markers && id == word ? kNoWord : id;
  };
  const WordId start_marker = marker(boundaries.start_marker, boundaries.start);
  const WordId end_marker = marker(boundaries.end_marker, boundaries.end);

  const auto words = static_cast<std::size_t>(encoded.offsets.back() - encoded.offsets.front());
  stream.tokens.resize(words + 2 * encoded.sentences());
  stream.starts.clear();
  Token* out = stream.tokens.data();

  dispatch([&](auto) {
    constexpr std::ptrdiff_t kStretch = 16;
    const WordId* last_word = encoded.ids.data() + encoded.offsets.back();
    const auto unmarked = [start_marker, end_marker](WordId word) {
      return word == start_marker || word == end_marker ? kUnknown : word;
    };
    for (std::size_t i = 0; i < encoded.sentences(); ++i) {
      const WordId* word = encoded.ids.data() + encoded.offsets[i];
      const WordId* end = encoded.ids.data() + encoded.offsets[i + 1];
      if (word == end && !framing.keep_empty) continue;
      bool bos = framing.bos;
      bool eos = framing.eos;
      if (!framing.literal_markers) {
        if (word != end && *word == start_marker) bos = true, ++word;
        if (word != end && end[-1] == end_marker) eos = true, --end;
        while (framing.padded && word != end && *word == start_marker) ++word;
        while (framing.padded && word != end && end[-1] == end_marker) --end;
      }
      stream.starts.push_back(out - stream.tokens.data());
      *out++ = bos ? boundaries.start | kOpens : kNoWord;
      // Whole vectors are copied, even past the sentence's end, because the end of an exact loop
      // would be mispredicted.
      if (last_word - end >= kStretch) {
        for (std::ptrdiff_t done = 0; done < end - word; done += kStretch) {
          HASHGRAM_VECTOR
          for (std::ptrdiff_t k = 0; k < kStretch; ++k) out[done + k] = unmarked(word[done + k]);
        }
        out += end - word;
      } else {
        out = std::transform(word, end, out, unmarked);
      }
      if (eos && boundaries.end != kNoWord) *out++ = boundaries.end;
    }
  });
  stream.tokens.resize(out - stream.tokens.data());
  stream.starts.push_back(stream.tokens.size());
}

}  // namespace hashgram
