#include "subword/splitter.hpp"

#include <algorithm>

#include "platform/parallel.hpp"
#include "text/lines.hpp"
#include "text/rewrite.hpp"
#include "text/utf8.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kSmallestSlice = 64 << 10;  // a slice is one thread's task
constexpr std::size_t kLargestSlice = 4 << 20;
constexpr std::size_t kBlockBytes = 128 << 10;  // the library is asked about so much at once
constexpr std::string_view kAnyWord = "a";

// Where each run of about `bytes` bytes of sentences starts, and where the last one ends.
Array<std::size_t> runs_of(std::span<const std::string_view> sentences, std::size_t bytes) {
  Array<std::size_t> cuts{0};
  for (std::size_t i = 0, filled = 0; i + 1 < sentences.size(); ++i) {
    if ((filled += sentences[i].size() + sizeof(std::string_view)) < bytes) continue;
    cuts.push_back(i + 1);
    filled = 0;
  }
  cuts.push_back(sentences.size());
  return cuts;
}

// The first <s>, </s> or <unk> that stands between whitespace. If there is none, the text's end.
std::string_view find_special_word(std::string_view text) {
  for (auto at = text.find('<'); at != std::string_view::npos; at = text.find('<', at + 1)) {
    if (at > 0 && !is_whitespace(text[at - 1])) continue;
    for (const std::string_view word : {kStartText, kEndText, kUnknownText}) {
      const std::size_t end = at + word.size();
      if (text.substr(at).starts_with(word) && (end == text.size() || is_whitespace(text[end])))
        return text.substr(at, word.size());
    }
  }
  return text.substr(text.size());
}

// Strips what Python's str.strip() strips.
std::string_view trim_unicode(std::string_view text) {
  constexpr std::u32string_view kSpaces = U" \x85\xA0\x1680\x2028\x2029\x202F\x205F\x3000";
  const auto is_space = [&](char32_t code) {
    return (code >= 0x9 && code <= 0xD) || (code >= 0x1C && code <= 0x1F) ||
           (code >= 0x2000 && code <= 0x200A) || kSpaces.find(code) != std::u32string_view::npos;
  };
  while (!text.empty() && is_space(first_utf8_character(text).code))
    text.remove_prefix(first_utf8_character(text).bytes);
  while (!text.empty() && is_space(last_utf8_character(text).code))
    text.remove_suffix(last_utf8_character(text).bytes);
  return text;
}

// Splits the sentences of one slice, a block at a time.
class SliceSplitter {
 public:
  SliceSplitter(const Subwords& subwords, const SplitterOptions& options, const SplitterHost& host,
                ChunkCache* cache)
      : subwords_(&subwords),
        options_(&options),
        host_(&host),
        cache_(cache),
        extras_(subwords.pieces) {}

  IndexedText split(std::span<const std::string_view> sentences,
                    std::span<const std::uint8_t> is_split) {
    IndexedText text;
    const Array<std::size_t> cuts = runs_of(sentences, kBlockBytes);
    for (std::size_t i = 0; i + 1 < cuts.size(); ++i) {
      if (i > 0) poll_interrupt();
      split_block(sentences.subspan(cuts[i], cuts[i + 1] - cuts[i]), is_split.subspan(cuts[i]),
                  text.indices);
      if (i == 0) text.indices.ids.reserve(text.indices.ids.size() * (cuts.size() - 1) * 3 / 2);
    }
    for (const WordId id : index_numbers(text.indices.ids)) text.words.add(extras_.spelling(id));
    return text;
  }

 private:
  // A sentence is one part, or more if it has special words.
  struct Part {
    std::string_view words;  // tokens that come after the pieces of the part's text
    bool is_inside;          // its text has kAnyWord in front, whose pieces must go
    bool ends_sentence;
  };

  void split_block(std::span<const std::string_view> sentences,
                   std::span<const std::uint8_t> is_split, Encoded& out) {
    const Rewritten composed(sentences, is_surely_nfc, host_->compose);
    parts_.clear(), texts_.clear(), own_texts_.clear();
    for (std::size_t i = 0; i < sentences.size(); ++i) {
      if (is_split[i] != 0)
        add_part({}, {sentences[i], false, true});
      else if (options_->has_special_words)
        add_parts(trim(composed.texts()[i]));
      else
        add_part(composed.texts()[i], {{}, false, true});
    }
    encode(texts_, encoded_);
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const std::size_t first = out.ids.size();
      append(row(encoded_, i), out.ids);
      if (parts_[i].is_inside) drop_any_word(texts_[i], out.ids, first);
      if (!parts_[i].words.empty()) extras_.add_words(parts_[i].words, out.ids);
      if (parts_[i].ends_sentence) out.offsets.push_back(static_cast<std::int64_t>(out.ids.size()));
    }
  }

  void add_part(std::string_view text, Part part) {
    if (part.is_inside) text = own_texts_.emplace_back(kAnyWord).append(text);
    texts_.push_back(text);
    parts_.push_back(part);
  }

  // The text after a special word is split as it would be after any word, except after a first <s>.
  void add_parts(std::string_view rest) {
    bool is_inside = false;
    for (const char* const start = rest.data();;) {
      const std::string_view word = find_special_word(rest);
      std::string_view text = rest.substr(0, word.data() - rest.data());
      rest.remove_prefix(text.size() + word.size());
      while (!text.empty() && is_whitespace(text.back())) text.remove_suffix(1);
      if (!options_->keeps_spaces && (!word.empty() || text.data() != start))
        text = trim_unicode(text);
      add_part(is_inside ? text : trim(text), {word, is_inside && !text.empty(), word.empty()});
      if (word.empty()) return;
      is_inside = options_->keeps_spaces && (word.data() != start || word != kStartText);
    }
  }

  // Takes the pieces of kAnyWord off those of `text`, which start at `first`. If they have merged
  // with what follows, the rest of the text is split alone.
  void drop_any_word(std::string_view text, Array<WordId>& out, std::size_t first) {
    if (any_word_.empty()) append_alone(kAnyWord, any_word_);
    WordId* const start = out.begin() + first;
    const auto [end, rest] = std::mismatch(any_word_.begin(), any_word_.end(), start, out.end());
    if (end == any_word_.end())
      return out.resize(std::shift_left(start, out.end(), rest - start) - out.begin());
    out.resize(first);
    append_alone(trim(text.substr(kAnyWord.size())), out);
  }

  void append_alone(std::string_view text, Array<WordId>& out) {
    Encoded alone;
    encode({&text, 1}, alone);
    append(alone.ids, out);
  }

  static std::span<const WordId> row(const Encoded& rows, std::size_t i) {
    return {rows.ids.data() + rows.offsets[i], rows.ids.data() + rows.offsets[i + 1]};
  }

  // Row i of the result has the pieces of text i, which may still have unknown characters.
  void encode(std::span<const std::string_view> texts, Encoded& out) {
    out.ids.clear();
    out.offsets.assign(1, 0);
    if (cache_ == nullptr) return host_->encode(texts, extras_, out);
    Array<std::size_t> places;
    cache_->encode(texts, out, places);
    if (places.empty()) return;
    Array<std::string_view> declined;
    for (const std::size_t i : places) declined.push_back(texts[i]);
    Encoded answers{{}, {0}}, all{{}, {0}};
    host_->encode(declined, extras_, answers);
    for (std::size_t i = 0, next = 0; i < texts.size(); ++i) {
      const auto pieces =
          next < places.size() && places[next] == i ? row(answers, next++) : row(out, i);
      all.ids.append(pieces.begin(), pieces.end());
      all.offsets.push_back(static_cast<std::int64_t>(all.ids.size()));
    }
    out = std::move(all);
  }

  // Makes each run of unknown characters one token, or else its bytes, as SentencePiece does.
  void append(std::span<const WordId> pieces, Array<WordId>& out) {
    if (subwords_->unknown_piece == kNoWord) return out.append(pieces.begin(), pieces.end());
    const auto is_unknown = [](WordId piece) { return piece >= kUnknownCharacter; };
    for (auto at = pieces.begin();;) {
      const auto unknown = std::find_if(at, pieces.end(), is_unknown);
      out.append(at, unknown);
      if (unknown == pieces.end()) return;
      std::string run;
      for (at = unknown; at != pieces.end() && is_unknown(*at); ++at)
        append_utf8(*at == (kUnknownCharacter | ' ') ? U'▁' : *at - kUnknownCharacter, run);
      if (!subwords_->byte_pieces.empty()) {
        for (const unsigned char byte : run) out.push_back(subwords_->byte_pieces[byte]);
      } else if (options_->spells_unknown) {
        extras_.add_words(options_->keeps_spaces ? with_whitespace_named(run) : run, out);
      } else {
        out.push_back(subwords_->unknown_piece);
      }
    }
  }

  const Subwords* subwords_;
  const SplitterOptions* options_;
  const SplitterHost* host_;
  ChunkCache* cache_;
  ExtraTokens extras_;
  Array<Part> parts_;
  Array<std::string_view> texts_;  // of the parts
  std::deque<std::string> own_texts_;
  Encoded encoded_;
  Array<WordId> any_word_;  // its pieces
};

}  // namespace

std::string with_whitespace_named(std::string_view text) {
  std::string named;
  for (const char byte : text) {
    if (is_whitespace(byte))
      named += whitespace_name(byte);
    else
      named += byte;
  }
  return named;
}

void ExtraTokens::add_words(std::string_view text, Array<WordId>& ids) {
  for (text = trim(text); !text.empty();) {
    const auto word = text.substr(0, std::ranges::find_if(text, is_whitespace) - text.begin());
    ids.push_back(pieces_->size() + extras_.intern(word));
    text = trim(text.substr(word.size()));
  }
}

std::string_view ExtraTokens::spelling(WordId id) const {
  return id < pieces_->size() ? (*pieces_)[id] : extras_.words()[id - pieces_->size()];
}

std::unique_ptr<ChunkCache> SubwordSplitter::take_cache() {
  if (!subwords_->model) return nullptr;
  for (auto& idle : idle_caches_) {
    if (ChunkCache* cache = idle.exchange(nullptr)) return std::unique_ptr<ChunkCache>(cache);
  }
  return std::make_unique<ChunkCache>(*subwords_->model, options_.cache_bytes,
                                      options_.longest_chunk);
}

void SubwordSplitter::give_back(std::unique_ptr<ChunkCache> cache) {
  for (std::size_t i = 0; cache && i < idle_caches_.size(); ++i)
    cache.reset(idle_caches_[i].exchange(cache.release()));
}

void SubwordSplitter::forget() {
  for (auto& idle : idle_caches_) delete idle.exchange(nullptr);
}

IndexedText SubwordSplitter::split(std::span<const std::string_view> sentences,
                                   std::span<const std::uint8_t> is_split, const SplitterHost& host,
                                   unsigned threads) {
  std::size_t bytes = 0;
  for (const std::string_view sentence : sentences)
    bytes += sentence.size() + sizeof(std::string_view);
  const Array<std::size_t> cuts = runs_of(
      sentences,
      threads == 1 ? SIZE_MAX : std::clamp(bytes / threads + 1, kSmallestSlice, kLargestSlice));
  std::vector<IndexedText> slices(cuts.size() - 1);
  parallel_for(slices.size(), threads, [&](std::size_t i) {
    std::unique_ptr<ChunkCache> cache = take_cache();
    slices[i] =
        SliceSplitter(*subwords_, options_, host, cache.get())
            .split(sentences.subspan(cuts[i], cuts[i + 1] - cuts[i]), is_split.subspan(cuts[i]));
    give_back(std::move(cache));
  });
  for (std::size_t i = 1; i < slices.size(); ++i) slices[0].append(std::exchange(slices[i], {}));
  return std::move(slices[0]);
}

}  // namespace hashgram
