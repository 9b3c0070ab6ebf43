#include "arpa/reader.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "arpa/entries.hpp"
#include "platform/error.hpp"
#include "platform/parallel.hpp"
#include "text/lines.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kLargestTask = 32 << 20;  // large tasks send the shards few, large chunks
constexpr unsigned kMostTasksHeld = 16;
constexpr std::size_t kSearchBytes = 2 << 20;
constexpr std::size_t kSmallestTask = 256 << 10;
constexpr std::size_t kMaxLineBytes = 64 << 20;
constexpr std::size_t kMaxPreambleBytes = 16 << 20;
constexpr std::uint64_t kCountTolerance = 10;
constexpr float kMissingUnknown = -100;
constexpr Values kUnset{std::numeric_limits<float>::quiet_NaN(), 0};
constexpr std::string_view kUpperUnknown = "<UNK>";
constexpr std::string_view kHtkStart = "!ENTER";
constexpr std::string_view kHtkEnd = "!EXIT";
constexpr const char* kNotAModel =
    "not a model file: it is neither .hgm nor KenLM's, and has no ARPA header (\\data\\)";

// Removes a leading number, with the spaces around it.
std::optional<std::uint64_t> take_number(std::string_view& text) {
  text = trim(text);
  std::uint64_t number = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (status != std::errc{}) return std::nullopt;
  text = trim(text.substr(end - text.data()));
  return number;
}

// Finds the start of the first line that begins with a backslash, ignoring indentation.
std::size_t next_marker(std::string_view text, unsigned threads) {
  std::vector<std::size_t> found(text.size() / kSearchBytes + 1, text.size());
  std::atomic<std::size_t> last_needed = found.size();
  const auto search = [&](std::size_t part) {
    if (part > last_needed) return;
    const std::string_view searched = text.substr(0, (part + 1) * kSearchBytes);
    for (std::size_t at = part * kSearchBytes;
         (at = searched.find('\\', at)) != std::string_view::npos; ++at) {
      std::size_t start = at;
      while (start > 0 && (text[start - 1] == ' ' || text[start - 1] == '\t')) --start;
      if (start > 0 && text[start - 1] != '\n') continue;
      found[part] = start;
      last_needed = part;
      return;
    }
  };
  search(0);
  if (found[0] == text.size())
    parallel_for(found.size() - 1, threads, [&](std::size_t part) { search(part + 1); });
  return std::ranges::min(found);
}

// Replaces HTK's names for the sentence boundaries with ours. Returns nothing if the model does not
// use them.
std::optional<WordList> with_htk_boundaries_renamed(const WordList& words) {
  unsigned found = 0;
  for (WordId id = 0; id < words.size(); ++id) {
    if (words[id] == kStartText || words[id] == kEndText) return std::nullopt;
    found += words[id] == kHtkStart || words[id] == kHtkEnd ? 1 : 0;
  }
  if (found < 2) return std::nullopt;
  WordList renamed;
  for (WordId id = 0; id < words.size(); ++id)
    renamed.add(words[id] == kHtkStart ? kStartText : words[id] == kHtkEnd ? kEndText : words[id]);
  return renamed;
}

std::string counted(std::uint64_t count, const char* thing) {
  return std::to_string(count) + " " + thing + (count == 1 ? "" : "s");
}

}  // namespace

ArpaReader::ArpaReader(Allowance allowance)
    : allowance_(std::move(allowance)),
      threads_(allowance_.threads),
      task_bytes_(std::clamp(allowance_.thread_bytes / 3, kSmallestTask, kLargestTask)) {}

std::size_t ArpaReader::portion() const {
  const std::size_t rounds =
      std::clamp<std::size_t>(allowance_.thread_bytes / 3 / task_bytes_, 1, 3);
  return std::min(threads_, kMostTasksHeld) * task_bytes_ * rounds;
}

void ArpaReader::fail(const std::string& cause) const {
  throw FormatError("line " + std::to_string(line_) + ": " + cause);
}

void ArpaReader::feed(std::string_view bytes) {
  if (part_ == Part::kEnded) return;
  const std::size_t batch =
      order_ > 1 ? std::min(threads_, kMostTasksHeld) * task_bytes_ * 3 / 4 : 0;
  const bool is_large = bytes.size() > kSearchBytes;
  if (const std::size_t last = bytes.rfind('\n');
      last != std::string_view::npos && (is_large || buffer_.size() + bytes.size() >= batch)) {
    // A large portion is parsed in place. Only the line that began in the previous portion is
    // copied.
    const std::size_t joined = (is_large ? bytes.find('\n') : last) + 1;
    buffer_.append(bytes.begin(), bytes.begin() + joined);
    read_lines({buffer_.data(), buffer_.size()});
    read_lines(bytes.substr(joined, last + 1 - joined));
    buffer_.clear();
    bytes.remove_prefix(last + 1);
  }
  // Growing in steps would hold the old buffer beside the new.
  if (buffer_.size() > kSmallestTask) buffer_.reserve(batch + kSearchBytes);
  buffer_.append(bytes.begin(), bytes.end());
  if (part_ == Part::kPreamble && buffer_.size() > kMaxPreambleBytes) throw FormatError(kNotAModel);
  if (buffer_.size() > batch + kMaxLineBytes) fail("a line here is longer than 64 MiB");
}

void ArpaReader::read_lines(std::string_view text) {
  if (line_ == 1 && text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  while (!text.empty() && part_ != Part::kEnded) {
    std::size_t size = part_ == Part::kEntries ? next_marker(text, threads_) : 0;
    if (size > 0) {
      order_ == 1 ? read_unigrams(text.substr(0, size)) : read_ngrams(text.substr(0, size));
    } else {
      size = std::min(text.find('\n'), text.size() - 1) + 1;
      if (part_ == Part::kPreamble && (preamble_bytes_ += size) > kMaxPreambleBytes)
        throw FormatError(kNotAModel);
      read_structure(trim(text.substr(0, size)));
      ++line_;
    }
    text.remove_prefix(size);
  }
}

void ArpaReader::read_structure(std::string_view line) {
  if (line.empty()) return;
  // A preamble may mention the markers, so the header is only believed once a count follows it.
  if (part_ == Part::kCounts && declared_.empty() && !line.starts_with("ngram"))
    part_ = Part::kPreamble;
  if (part_ == Part::kPreamble) {
    if (line == "\\data\\") part_ = Part::kCounts;
  } else if (line.starts_with("ngram")) {
    read_count(line);
  } else if (line == "\\end\\") {
    close_sections_before(declared_.size() + 1);
    part_ = Part::kEnded;
  } else if (line[0] != '#') {
    std::string_view rest = line.substr(1);
    const auto order = take_number(rest);
    if (line[0] != '\\' || !order || rest != "-grams:")
      fail("expected a section such as \\1-grams:, or \\end\\, not " + quoted(line));
    if (*order <= order_ || *order > declared_.size())
      fail("the section " + quoted(line) + " is out of order, or not counted in the header");
    close_sections_before(*order);
    part_ = Part::kEntries;
  }
}

void ArpaReader::read_count(std::string_view line) {
  std::string_view rest = line.substr(5);
  const auto order = take_number(rest);
  const bool has_equals = rest.starts_with('=');
  rest.remove_prefix(has_equals ? 1 : 0);
  const auto count = take_number(rest);
  if (order != declared_.size() + 1 || !has_equals || !count || !rest.empty()) {
    fail("expected 'ngram " + std::to_string(declared_.size() + 1) + "=' and a count, not " +
         quoted(line));
  }
  if (*order > kMaxOrder) fail("the order is above the limit of " + std::to_string(kMaxOrder));
  declared_.push_back(*count);
}

void ArpaReader::close_sections_before(unsigned order) {
  for (; order_ < order; ++order_, entries_ = 0) {
    if (order_ == 0) {
      words_.intern(kUnknownText);
      unigrams_.push_back(kUnset);
      continue;
    }
    const std::uint64_t declared = declared_[order_ - 1];
    if (std::max(declared, entries_) - std::min(declared, entries_) > kCountTolerance) {
      fail("the header counts " + std::to_string(declared) + " " + std::to_string(order_) +
           "-grams, but the file has " + std::to_string(entries_));
    }
    if (declared != entries_ && !std::exchange(miscounted_, true))
      repairs_.emplace_back("the header's counts are slightly off");
    if (order_ == 1) start_import();
  }
}

void ArpaReader::start_import() {
  if (entries_ == 0) fail("the file has no unigrams");
  if (std::isnan(unigrams_[kUnknown].log10)) {
    unigrams_[kUnknown] = {kMissingUnknown, 0};
    repairs_.emplace_back("there is no <unk>, so unknown words get a log10 of -100");
  }
  std::uint64_t expected = 0;
  for (const std::uint64_t count : declared_) expected += std::min(count, std::uint64_t{1} << 40);
  WordList words = words_.words();
  if (auto renamed = with_htk_boundaries_renamed(words)) {
    words = std::move(*renamed);
    htk_boundaries_ = true;
    repairs_.emplace_back("!ENTER and !EXIT are read as <s> and </s>");
  }
  importer_ =
      std::make_unique<Importer>(ImportOptions{.order = static_cast<unsigned>(declared_.size()),
                                               .expected_ngrams = expected,
                                               .allowance = allowance_},
                                 std::move(words), std::move(unigrams_));
  words_ = {};
  const Boundaries boundaries = importer_->vocabulary().boundaries();
  if (boundaries.start == kNoWord)
    repairs_.emplace_back("there is no <s>, so first words have no context");
  if (boundaries.end == kUnknown)
    repairs_.emplace_back("there is no </s>, so it is scored as an unknown word");
}

void ArpaReader::read_unigrams(std::string_view text) {
  try {
    line_ += parse_arpa_entries(text, 1, [&](const ArpaEntries& entries) {
      Array<WordId> ids(entries.words.count, kUnknown);
      for (std::size_t first = 0, end = 0; first < ids.size(); first = ++end) {
        while (end < ids.size() && entries.words[end] != kUpperUnknown) ++end;
        words_.intern(entries.words.part(first, end - first), &ids[first]);
      }
      unigrams_.resize(words_.words().size(), kUnset);
      for (std::size_t i = 0; i < ids.size(); ++i) {
        const WordId id = ids[i];
        const bool is_new = std::isnan(unigrams_[id].log10);
        duplicates_ += is_new ? 0 : 1;
        // KenLM keeps the first entry of a word, but the last entry of the unknown word.
        if (is_new || id == kUnknown) unigrams_[id] = entries.values[i];
      }
      entries_ += entries.values.size();
    });
  } catch (const LineFault& fault) {
    line_ += fault.line;
    fail(fault.what());
  }
}

void ArpaReader::read_ngrams(std::string_view text) {
  struct Task {
    std::string_view text;
    std::uint64_t lines = 0;
    std::uint64_t entries = 0;
    std::optional<LineFault> fault;
  };
  std::vector<Task> tasks;
  const std::size_t even_tasks =
      round_up(round_up(text.size(), task_bytes_) / task_bytes_, threads_);
  for (const std::size_t share = std::max(text.size() / even_tasks, kSmallestTask);
       !text.empty();) {
    tasks.emplace_back().text =
        text.substr(0, std::min(text.find('\n', share), text.size() - 1) + 1);
    text.remove_prefix(tasks.back().text.size());
  }

  const Vocabulary& vocabulary = importer_->vocabulary();
  parallel_for(tasks.size(), threads_, [&](std::size_t index) {
    Task& task = tasks[index];
    Importer::Feed feed(*importer_, {order_, feeds_ + index}, order_);
    Array<WordId> ids;
    const auto add = [&](const ArpaEntries& entries) {
      vocabulary.find(entries.words, ids.room_for(entries.words.count));
      WordId highest = 0;  // unknown words wrap around
      for (const WordId id : std::span(ids.data(), entries.words.count))
        highest = std::max(highest, id - 1);
      for (std::size_t i = 0; highest >= vocabulary.size() - 1 && i < entries.words.count; ++i) {
        if (ids[i] - 1 < vocabulary.size() - 1 || entries.words[i] == kUnknownText ||
            entries.words[i] == kUpperUnknown)
          continue;
        if (htk_boundaries_ && (entries.words[i] == kHtkStart || entries.words[i] == kHtkEnd)) {
          ids[i] = vocabulary.find_word(entries.words[i] == kHtkStart ? kStartText : kEndText);
          continue;
        }
        throw LineFault{entries.lines[i / order_],
                        "the word " + quoted(entries.words[i]) + " is not among the unigrams"};
      }
      feed.add_all({ids.data(), entries.words.count}, entries.values);
      task.entries += entries.values.size();
    };
    try {
      task.lines = parse_arpa_entries(task.text, order_, add);
      feed.close();
    } catch (const LineFault& fault) {
      task.fault = fault;
    }
  });

  feeds_ += tasks.size();
  for (const Task& task : tasks) {
    line_ += task.fault ? task.fault->line : task.lines;
    if (task.fault) fail(task.fault->what());
    entries_ += task.entries;
  }
}

Pages ArpaReader::finish() {
  const std::string_view text(buffer_.data(), buffer_.size());
  const std::size_t whole = text.rfind('\n') + 1;
  read_lines(text.substr(0, whole));
  const std::string_view last = trim(text.substr(whole));
  if (last == "\\end\\") read_lines(last);
  if (declared_.empty()) throw FormatError(kNotAModel);
  if (part_ != Part::kEnded) {
    bool complete = last.empty() && order_ > 0 && entries_ >= declared_[order_ - 1];
    for (std::size_t order = order_ + 1; order <= declared_.size(); ++order)
      complete &= declared_[order - 1] == 0;
    if (complete) close_sections_before(declared_.size() + 1);
    if (!complete || miscounted_)
      fail("the file is cut short: it has no \\end\\, and not every counted n-gram is there whole");
    repairs_.emplace_back("there is no \\end\\");
  }
  buffer_ = {};

  const Imported imported = importer_->finish(threads_);
  if (const std::uint64_t count = duplicates_ + imported.duplicates; count > 0)
    repairs_.push_back(counted(count, "duplicate") + " ignored");
  if (imported.filled > 0)
    repairs_.push_back(counted(imported.filled, "missing lower-order n-gram") + " filled in");
  return imported.image;
}

}  // namespace hashgram
