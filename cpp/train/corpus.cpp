#include "train/corpus.hpp"

#include <algorithm>
#include <map>

#include "platform/cpu.hpp"
#include "platform/parallel.hpp"

namespace hashgram {
namespace {

constexpr std::size_t kCachedReaders = 4;
constexpr std::size_t kRunTokens = 1 << 12;

// Reads parcels of tokens in the final ids.
class TokenReader {
 public:
  explicit TokenReader(const Job& job) : store_(job.store.get()), context_(job.options.order - 1) {}

  // Tokens [begin, end) of a block. They can be read from order - 1 before to kSlack after.
  std::span<const Token> read(const Parcel& block, std::size_t begin, std::size_t end) {
    if (renumberings_.size() > kCachedReaders) renumberings_.clear();
    auto [entry, is_new] = renumberings_.try_emplace(block.label.shape);
    if (is_new) entry->second = store_->read_all<WordId>({Topic::kRenumber, block.label.shape});
    const WordId* renumbered = entry->second.data();

    const std::size_t lead = std::min(begin, context_);
    tokens_.resize(context_ + end - begin + Outbox::kSlack);
    std::fill_n(tokens_.begin(), context_, kNoWord);
    const std::span<Token> stored(&tokens_[context_ - lead], lead + end - begin);
    store_->read_bytes(block, (begin - lead) * sizeof(Token), std::as_writable_bytes(stored));
    for (Token& token : stored) {
      if (token != kNoWord) token = renumbered[word_of(token)] | (token & kOpens);
    }
    return stored.subspan(lead);
  }

 private:
  Store* store_;
  std::size_t context_;
  std::map<std::uint32_t, Array<WordId>> renumberings_;
  Array<Token> tokens_;
};

}  // namespace

CorpusReader::CorpusReader(std::shared_ptr<Store> store, std::uint32_t index, bool boundaries,
                           bool keep_empty, Separators separators)
    : store_(std::move(store)),
      index_(index),
      framing_{.keep_empty = keep_empty},
      encoder_(separators) {
  vocabulary_.intern(kUnknownText);
  boundaries_.start_marker = vocabulary_.intern(kStartText);
  boundaries_.end_marker = vocabulary_.intern(kEndText);
  if (boundaries) {
    boundaries_.start = boundaries_.start_marker;
    boundaries_.end = boundaries_.end_marker;
  }
}

std::uint64_t CorpusReader::add(std::uint64_t block, std::span<const std::string_view> sentences) {
  const auto intern = [this](const Words& words, WordId* ids) { vocabulary_.intern(words, ids); };
  frame(encoder_.encode(sentences, intern), boundaries_, framing_, stream_);
  counts_.resize(vocabulary_.words().size(), 0);
  for (const Token token : stream_.tokens) {
    counts_[opens_sentence(token) ? kUnknown : token] += opens_sentence(token) ? 0 : 1;
  }
  if (!stream_.tokens.empty()) store_->post({Topic::kTokens}, {block, index_}, stream_.tokens);
  return stream_.tokens.size() - stream_.sentences();
}

void CorpusReader::finish() {
  counts_.resize(vocabulary_.words().size(), 0);
  post_words(*store_, index_, vocabulary_.words(), counts_);
}

std::size_t CorpusReader::vocabulary_bytes() const {
  const WordList& words = vocabulary_.words();
  return words.text().size() + std::size_t{words.size()} * (4 * sizeof(WordSlot) + 16);
}

void post_words(Store& store, std::uint32_t reader, const WordList& words,
                std::span<const std::uint64_t> counts) {
  ColumnWriter writer(store, {Topic::kWords, reader});
  writer.write(words.offsets());
  writer.write(words.text());
  writer.write(counts);
}

Array<Token> sample_corpus(const Job& job, std::size_t rows) {
  constexpr std::size_t kRun = 16;
  const std::size_t order = job.options.order;
  const std::uint64_t stride = std::max<std::uint64_t>(kRun, job.numbering.rows * kRun / rows);
  TokenReader reader(job);
  Array<Token> sample;
  std::uint64_t random = 0;
  std::uint64_t next = 0;
  for (const Parcel& block : job.store->parcels({Topic::kTokens})) {
    const std::size_t size = block.size / sizeof(Token);
    // Uneven steps, so that a periodic corpus is sampled fairly.
    for (; next < size; next += stride / 2 + ((random += kGoldenRatio) >> 16) % stride) {
      for (const Token& token :
           reader.read(block, next, std::min<std::size_t>(size, next + kRun))) {
        if (!opens_sentence(token)) sample.append(&token + 1 - order, &token + 1);
      }
    }
    next -= size;
    poll_interrupt();
  }
  return sample;
}

std::vector<Range> scatter_tasks(const Job& job, std::span<const Parcel> blocks) {
  std::vector<Range> tasks;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const std::uint64_t size = blocks[i].size * job.options.order;
    // Small plans take small tasks, to share among threads; large ones need large parcels.
    const std::uint64_t limit =
        std::min<std::uint64_t>(job.outbox_bytes() * 7 / 8, job.plan.size() << 16);
    if (tasks.empty() || bytes + size > limit) {
      tasks.push_back({i, i});
      bytes = 0;
    }
    ++tasks.back().end;
    bytes += size;
  }
  return tasks;
}

void scatter(const Job& job, std::span<const Parcel> blocks, Outbox& outbox) {
  const std::size_t order = job.options.order;
  TokenReader reader(job);
  Array<std::uint32_t> owners;
  outbox.begin(RowShape::bare(order), blocks.front().label.sequence);
  for (const Parcel& block : blocks) {
    const std::size_t size = block.size / sizeof(Token);
    for (std::size_t begin = 0; begin < size; begin += kRunTokens) {
      const auto tokens = reader.read(block, begin, std::min(size, begin + kRunTokens));
      owners.resize(tokens.size());
      job.plan.find_owners(tokens.data(), 1, owners);
      dispatch([&](auto) {
        for (std::size_t i = 0; i < tokens.size(); ++i) {
          if (opens_sentence(tokens[i])) continue;
          outbox.copy(owners[i], &tokens[i] + 1 - order);
        }
      });
      poll_interrupt();
    }
  }
  outbox.flush();
}

}  // namespace hashgram
