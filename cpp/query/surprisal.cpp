#include "query/surprisal.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <numbers>
#include <stdexcept>

#include "platform/parallel.hpp"
#include "query/text_size.hpp"
#include "text/lines.hpp"
#include "text/rewrite.hpp"

namespace hashgram {
namespace {

constexpr double kBitsPerLog10 = -std::numbers::ln10 / std::numbers::ln2;
constexpr std::string_view kNeighbour = "a";  // stands beside a word in its trial
constexpr std::size_t kTrialsOfNeighbours = 2;

// Removes the first word from a text, and returns it. It is empty if there is none.
std::string_view take_word(std::string_view& text) {
  const auto* begin = std::find_if_not(text.data(), text.data() + text.size(), is_whitespace);
  const auto* end = std::find_if(begin, text.data() + text.size(), is_whitespace);
  text.remove_prefix(end - text.data());
  return {begin, end};
}

// Joins tokens into their letters.
class Speller {
 public:
  explicit Speller(std::span<const std::string> blanks) : blanks_(blanks) {
    for (const std::string& blank : blanks) starts_[static_cast<unsigned char>(blank.at(0))] = true;
  }

  // The result, and ends(), are valid until the next call.
  std::string_view letters(std::string_view tokens) {
    char* const first = letters_.room_for(tokens.size());
    char* out = first;
    ends_.clear();
    for (auto token = take_word(tokens); !token.empty(); token = take_word(tokens)) {
      while (!token.empty()) {
        const std::size_t blank = blank_bytes(token);
        if (blank == 0) *out++ = token[0];
        token.remove_prefix(std::max<std::size_t>(blank, 1));
      }
      ends_.push_back(out - first);
    }
    return {first, out};
  }
  // Where each token's letters end.
  [[nodiscard]] std::span<const std::size_t> ends() const { return ends_; }

 private:
  [[nodiscard]] std::size_t blank_bytes(std::string_view text) const {
    if (!starts_[static_cast<unsigned char>(text[0])]) return 0;
    for (const std::string& blank : blanks_) {
      if (text.starts_with(blank)) return blank.size();
    }
    return 0;
  }

  std::span<const std::string> blanks_;
  std::array<bool, 256> starts_{};
  Array<char> letters_;
  Array<std::size_t> ends_;
};

// Finds which of a sentence's tokens belong to which of its words.
class Aligner {
 public:
  static constexpr std::size_t kShared = ~std::size_t{0};

  Aligner(const WordSplits& splits, const WordList& words) : speller_(splits.blanks) {
    if (splits.trials.empty()) return;
    const std::size_t before = speller_.letters(splits.trials[0]).size();
    const std::size_t both = speller_.letters(splits.trials[1]).size();
    const std::size_t after = both - std::min(before, both);
    for (const std::string& blank : splits.blanks)
      marks_ends_ |= trim(splits.trials[0]).ends_with(blank);
    for (WordId id = 0; id < words.size(); ++id) {
      std::string_view own = speller_.letters(splits.trials[kTrialsOfNeighbours + id]);
      own.remove_prefix(is_whitespace(words[id][0]) ? std::min(before, own.size()) : 0);
      own.remove_suffix(std::min(after, own.size()));
      letters_.add(own);
    }
  }

  // For each word, the number of tokens up to its end, or kShared if no token ends there.
  std::span<const std::size_t> cuts(std::span<const WrittenWords::Word> words,
                                    std::string_view tokens, bool one_each) {
    cuts_.resize(words.size());
    if (one_each) {
      for (std::size_t i = 0; i < words.size(); ++i) cuts_[i] = i + 1;
    } else if (!words.empty()) {
      const std::string_view letters = speller_.letters(tokens);
      cut_letters(words, letters);
      const auto ends = speller_.ends();
      std::size_t taken = 0;
      std::size_t reached = 0;
      for (std::size_t& cut : cuts_) {
        if (cut == kShared) continue;
        while (reached < cut) reached = ends[taken++];
        while (marks_ends_ && taken < ends.size() && ends[taken] == reached) ++taken;
        cut = reached == cut ? taken : kShared;
      }
      // Only whitespace may be left, for the sentence's end.
      if (cuts_.back() == kShared || reached < letters.size())
        cuts_[words.size() - 1] = ends.size();
    }
    return cuts_;
  }

 private:
  // Finds where each word's letters end. If the tokenizer spelled some word in another way than in
  // its trial, words are matched from both ends, and those in doubt stay together.
  void cut_letters(std::span<const WrittenWords::Word> words, std::string_view all) {
    std::size_t matched = 0;
    std::string_view rest = all;
    for (; matched < words.size() && rest.starts_with(letters_[words[matched].id]); ++matched) {
      rest.remove_prefix(letters_[words[matched].id].size());
      cuts_[matched] = all.size() - rest.size();
    }
    if (matched == words.size() && rest.empty()) return;
    std::fill(cuts_.begin() + matched, cuts_.end(), kShared);
    for (std::size_t i = words.size() - 1; i > 0 && all.ends_with(letters_[words[i].id]); --i) {
      all.remove_suffix(letters_[words[i].id].size());
      cuts_[i - 1] = i - 1 < matched ? kShared : all.size();
    }
  }

  Speller speller_;
  WordList letters_;  // of each distinct word
  bool marks_ends_ = false;
  Array<std::size_t> cuts_;
};

// Whether the tokens start with <s> and end with </s>, which frame() takes for the boundaries.
std::pair<bool, bool> written_boundaries(std::string_view tokens) {
  tokens = trim(tokens);
  const bool closed =
      tokens.ends_with(kEndText) &&
      (tokens == kEndText || is_whitespace(tokens[tokens.size() - kEndText.size() - 1]));
  return {take_word(tokens) == kStartText, closed};
}

}  // namespace

void WrittenWords::add_text(std::string_view text, bool by_line, bool joins_lines) {
  const auto end_sentence = [&] {
    if (by_line && words.size() == offsets.back()) return;
    offsets.push_back(words.size());
    came_as_tokens.push_back(false);
  };
  const bool ascii = is_ascii(text);
  for (std::int64_t place = 0; !text.empty();) {
    if (is_whitespace(text[0])) {
      if (by_line && text[0] == '\n') end_sentence();
      text.remove_prefix(1);
      ++place;
      continue;
    }
    std::string_view rest = text;
    const auto word = joins_lines ? trim(text.substr(0, text.find(' '))) : take_word(rest);
    const std::int64_t start =
        std::exchange(place, place + (ascii ? std::ssize(word) : character_count(word)));
    const char* from = words.size() == offsets.back()
                           ? word.data()
                           : words.back().text.data() + words.back().text.size();
    words.push_back({{from, word.data() + word.size()}, start, place, kNoWord});
    text.remove_prefix(word.size());
    if (words.size() % 65536 == 0) poll_interrupt();
  }
  end_sentence();
}

void WrittenWords::add_list(std::string_view sentence, bool are_tokens) {
  add_text(sentence, false, false);
  for (std::int64_t item = 0; Word& word : std::span(words).subspan(offsets[offsets.size() - 2])) {
    word.start = item;
    word.end = ++item;
  }
  came_as_tokens[came_as_tokens.size() - 1] = are_tokens;
}

void WrittenWords::number() {
  std::array<WordId, 512> ids{};
  for (std::size_t first = 0; first < words.size(); first += ids.size()) {
    const std::size_t count = std::min(ids.size(), words.size() - first);
    WordBuffer run;
    for (std::size_t i = 0; i < count; ++i) run.add(words[first + i].text);
    distinct.intern(run.view(), ids.data());
    for (std::size_t i = 0; i < count; ++i) words[first + i].id = ids[i];
    poll_interrupt();
  }
}

void WrittenWords::trials(const std::function<void(std::string_view)>& visit) const {
  std::string text;
  const auto before_neighbour = [&](std::string_view word) {
    text.clear();
    if (is_whitespace(word[0])) text += kNeighbour;
    visit(text.append(word).append(1, ' ').append(kNeighbour));
  };
  visit(kNeighbour);
  before_neighbour(kNeighbour);
  for (WordId id = 0; id < distinct.words().size(); ++id) before_neighbour(distinct.words()[id]);
}

SurprisalRows surprisal_rows(WrittenWords& written, const WordSplits& splits,
                             const ScoredTokens& scored, bool eos) {
  const std::size_t sentences = written.came_as_tokens.size();
  if (scored.sentences.size() != sentences || scored.offsets.size() != sentences + 1 ||
      scored.ids.size() != scored.log10.size() ||
      (!splits.trials.empty() &&
       splits.trials.size() != written.distinct.words().size() + kTrialsOfNeighbours))
    throw std::invalid_argument("the tokens are not those of the words");
  check_offsets({scored.ids, scored.offsets});

  SurprisalRows rows;
  const std::size_t most = written.words.size() + sentences;
  const auto reserve = [&](auto&... columns) { (columns.reserve(most), ...); };
  reserve(rows.sentence, rows.word, rows.start, rows.end, rows.bits, rows.oov);
  Aligner aligner(splits, written.distinct.words());
  const WordId end_word = eos ? written.distinct.intern(kEndText) : kNoWord;
  for (std::size_t i = 0; i < sentences; ++i) {
    const auto words =
        std::span<const WrittenWords::Word>(written.words)
            .subspan(written.offsets[i], written.offsets[i + 1] - written.offsets[i]);
    const auto cuts = aligner.cuts(words, scored.sentences[i],
                                   splits.trials.empty() || written.came_as_tokens[i]);
    const auto [opened, closed] = written_boundaries(scored.sentences[i]);
    const auto scores = static_cast<std::size_t>(scored.offsets[i + 1] - scored.offsets[i]);
    const std::size_t skipped = opened ? 1 : 0;
    if (scores + skipped + (closed ? 1 : 0) <
        (cuts.empty() ? 0 : cuts.back()) + (scored.closes ? 1 : 0))
      throw std::invalid_argument("the scores are not those of the tokens");

    std::size_t used = 0;
    const auto add_row = [&](WordId word, std::int64_t start, std::int64_t end, std::size_t upto) {
      double log10 = 0;
      bool oov = false;
      for (; used < upto; ++used) {
        log10 += scored.log10[scored.offsets[i] + used];
        oov |= scored.ids[scored.offsets[i] + used] == kUnknown;
      }
      rows.sentence.push_back(static_cast<std::int64_t>(i));
      rows.word.push_back(word);
      rows.start.push_back(start);
      rows.end.push_back(end);
      rows.bits.push_back(log10 * kBitsPerLog10 + 0.0);
      rows.oov.push_back(oov);
    };
    for (std::size_t first = 0, last = 0, taken = 0; last < words.size(); first = ++last) {
      while (cuts[last] == Aligner::kShared) ++last;
      const bool has_tokens = std::exchange(taken, cuts[last]) < cuts[last];
      const std::size_t upto = std::min(std::max(taken, skipped) - skipped, scores);
      if (has_tokens && upto == used) continue;  // a boundary that is not predicted
      const std::string_view text(std::to_address(words[first].text.begin()),
                                  std::to_address(words[last].text.end()));
      add_row(first == last ? words[first].id : written.distinct.intern(text), words[first].start,
              words[last].end, upto);
    }
    if (eos && used < scores) {
      const std::int64_t place = words.empty() ? 0 : words.back().end;
      add_row(end_word, place, place, scores);
    }
    if (i % 1024 == 1023) poll_interrupt();
  }
  return rows;
}

}  // namespace hashgram
