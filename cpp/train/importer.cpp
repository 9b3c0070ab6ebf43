#include "train/importer.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "train/assemble.hpp"
#include "train/count.hpp"
#include "train/estimate.hpp"
#include "shuffle/local_store.hpp"

namespace hashgram {
namespace {

constexpr Values kBlank{std::numeric_limits<float>::quiet_NaN(), kNoContext};

void post_values(const Job& job, std::uint32_t index, const Trie& trie, unsigned order,
                 const Array<Values>& values, ColumnWriter& writer) {
  const unsigned top = job.options.order;
  Array<float> log10(values.size());
  Array<float> backoff(values.size());
  Array<Token> blanks;
  for (std::uint32_t id = 0; id < values.size(); ++id) {
    log10[id] = values[id].log10;
    backoff[id] =
        values[id].log10_backoff == 0 || order == top ? kNoContext : values[id].log10_backoff;
    if (!std::isnan(log10[id]) || order == 1) continue;
    blanks.resize(blanks.size() + top, kNoWord);
    trie.spell(order, id, blanks.end() - order);
  }
  writer.write(log10);
  writer.write(backoff);
  job.store->post({Topic::kBlanks}, {index}, blanks);
}

// What gathering a piece finds out. For each order, `balance` is the sum of the hashes of the
// contexts, less those of the n-grams that have a backoff. Over all pieces it is 0 only if those
// are the same n-grams, as in most files; and then no context need be looked for.
struct Findings {
  std::uint64_t duplicates = 0;
  std::array<std::uint64_t, kMaxOrder + 1> balance{};
};

void weigh_contexts(const Job& job, const Piece& piece, const Trie& trie,
                    const std::vector<Array<Values>>& levels, Findings& findings) {
  const auto context_ids = trie.context_ids();
  const auto context_hashes = trie.hashes(true);
  const auto hashes = trie.hashes(false);
  Array<std::uint64_t> distinct;
  for (unsigned order = piece.first_order; order <= piece.last_order; ++order) {
    distinct.assign(trie.size(order), 0);
    std::uint64_t with_backoff = 0;
    for (std::size_t id = 0; id < trie.size(order); ++id) {
      distinct[context_ids[order][id]] = context_hashes[order][id];
      with_backoff +=
          hashes[order][id] * static_cast<std::uint64_t>(levels[order][id].log10_backoff != 0);
    }
    findings.balance[order - 1] += std::reduce(distinct.begin(), distinct.end());
    if (order < job.options.order) findings.balance[order] -= with_backoff;
  }
}

// Tells the contexts of the orders that do not balance that they are contexts.
void send_contexts(const Job& job, std::uint32_t index, const Findings& findings, Outbox& outbox) {
  const Piece& piece = job.plan[index];
  const Trie trie(*job.store, {Topic::kTrie, index}, piece.last_order);
  const auto context_ids = trie.context_ids();
  for (unsigned order = piece.first_order; order <= piece.last_order; ++order) {
    if (findings.balance[order - 1] == 0 || trie.size(order) == 0) continue;
    const Array<float> zeros(std::ranges::max(context_ids[order]) + 1, 0);
    send_backoffs(job, trie, order, context_ids[order], zeros, outbox);
  }
}

// In place of counting and estimating.
void gather_piece(const Job& job, std::uint32_t index, const Array<Values>& unigrams,
                  Findings& findings) {
  const Piece& piece = job.plan[index];
  Trie trie = start_trie(job, index);
  std::vector<Array<Values>> levels(trie.orders() + 1);
  enter_rows(job, index, trie,
             [&](const Rows& rows, std::size_t row, unsigned order, std::uint32_t id) {
               if (order == 1) return;
               if (id >= levels[order].size()) levels[order].resize(trie.size(order), kBlank);
               const auto given = rows.payload<Values>(row);
               if (std::isnan(levels[order][id].log10)) {
                 levels[order][id] = given;
               } else if (!std::isnan(given.log10)) {
                 ++findings.duplicates;
               }
             });
  send_suffixes(job, index, trie, [](std::uint32_t) { return kBlank; });
  if (index == 0) levels[1] = unigrams;

  ColumnWriter writer(*job.store, {Topic::kValues, index});
  std::vector<Report> reports;
  for (unsigned order = piece.first_order; order <= piece.last_order; ++order) {
    reports.push_back({index, order, trie.size(order), {}});
    levels[order].resize(trie.size(order), kBlank);
    post_values(job, index, trie, order, levels[order], writer);
  }
  job.store->post({Topic::kReport}, {index}, reports);
  weigh_contexts(job, piece, trie, levels, findings);
}

// Rows of words drawn by their probabilities, which shows well enough which pieces will be large.
Array<Token> imagine_rows(const Array<Values>& unigrams, std::size_t cells, WordId start) {
  Array<double> running(unigrams.size());
  double total = 0;
  for (WordId word = 0; word < unigrams.size(); ++word) {
    running[word] = total +=
        word == start ? 0 : std::pow(10.0, std::clamp(unigrams[word].log10, -30.0F, 0.0F));
  }
  Array<Token> tokens(cells);
  std::uint64_t random = 0;
  for (Token& token : tokens) {
    random = random * 6364136223846793005U + 1;
    token = std::lower_bound(running.begin(), running.end() - 1,
                             total * 0x1p-64 * static_cast<double>(random)) -
            running.begin();
  }
  return tokens;
}

std::span<const WordId> unpadded(std::span<const Token> row) {
  return row.subspan(std::ranges::count(row, kNoWord));
}

// Shortest first, since one blank may back off to another.
void fill_blanks(const Table& table, const Rows& blanks) {
  for (unsigned order = 2; order <= table.order(); ++order) {
    for (std::size_t row = 0; row < blanks.size(); ++row) {
      const auto ngram = unpadded(blanks.tokens(row));
      if (ngram.size() != order) continue;
      const auto place_of = [&](std::span<const WordId> words) {
        const auto found = table.find(words);
        if (!found) throw std::logic_error("an imported n-gram lacks its context or suffix");
        return *found;
      };
      const auto values = [&](std::span<const WordId> words) {
        return table.values(place_of(words));
      };
      const Table::Place place = place_of(ngram);
      const float log10 =
          values(ngram.subspan(1)).log10 + values(ngram.first(order - 1)).log10_backoff;
      // The image is still this thread's own.
      auto& bucket = const_cast<Bucket&>(
          table
              .buckets()[table.segments()[place.segment].first_bucket + (place.node >> kLaneBits)]);
      bucket.set_values(lane_of(place.node), table.header().lanes(order),
                        {log10, table.values(place).log10_backoff});
      if (row % 4096 == 0) poll_interrupt();
    }
  }
}

}  // namespace

WordList words_of(const Lexicon& lexicon) {
  WordList words;
  for (WordId id = 0; id < lexicon.size(); ++id) words.add(lexicon.spelling(id));
  return words;
}

Importer::Feed::Feed(Importer& importer, std::uint64_t sender, unsigned length)
    : importer_(&importer), length_(length), cells_(1 + kRun * width() + Outbox::kSlack, kNoWord) {
  if (length < 2 || length > importer.job_.options.order)
    throw std::invalid_argument("the n-grams' length is out of range");
  const std::scoped_lock lock(importer.mutex_);
  if (importer.idle_.empty())
    importer.idle_.push_back(std::make_unique<Outbox>(importer.job_.outbox(Topic::kRows)));
  outbox_ = std::move(importer.idle_.back());
  importer.idle_.pop_back();
  outbox_->begin(RowShape::with<Values>(length), sender);
}

void Importer::Feed::add_all(std::span<const WordId> ngrams, std::span<const Values> values) {
  for (std::size_t i = 0; i < values.size(); ++i)
    add(ngrams.subspan(i * length_, length_), values[i]);
}

void Importer::Feed::send() {
  std::array<std::uint32_t, kRun> owners;
  importer_->job_.plan.find_owners(&cells_[length_], width(), {owners.data(), rows_});
  for (std::size_t i = 0; i < rows_; ++i) outbox_->copy(owners[i], &cells_[1 + i * width()]);
  rows_ = 0;
}

void Importer::Feed::close() {
  send();
  outbox_->flush();
  const std::scoped_lock lock(importer_->mutex_);
  importer_->idle_.push_back(std::move(outbox_));
}

Importer::Importer(unsigned order, WordList words, Array<Values> unigrams, std::uint64_t expected,
                   bool closes_sentences)
    : spellings_(with_markers(std::move(words))),
      unigrams_(std::move(unigrams)),
      vocabulary_(spellings_, unigrams_.size(), closes_sentences) {
  job_.options.order = order;
  job_.options.product = Product::kImport;
  job_.options.boundaries = closes_sentences;
  job_.store = std::make_shared<LocalStore>();
  Numbering& numbering = job_.numbering;
  numbering.words = numbering.ids = unigrams_.size();
  numbering.rows = std::min(expected, std::uint64_t{1} << 40);
  numbering.piece_rows = std::max(job_.options.piece_rows, numbering.rows / 1000 + 1);
  const std::size_t samples = numbering.rows / numbering.piece_rows * 32;
  const Array<Token> sample =
      imagine_rows(unigrams_, samples * order, vocabulary().boundaries().start);
  job_.plan = Plan(order, numbering.words, numbering.rows, numbering.piece_rows,
                   {sample, RowShape::bare(order)});
}

Pages Importer::assemble(unsigned threads, std::uint64_t& duplicates) {
  idle_.clear();
  const std::vector<Range> generations = job_.plan.generations();
  threads = std::clamp<std::size_t>(threads, 1, job_.plan.size());
  std::vector<Findings> findings(threads);
  for (auto wave = generations.rbegin(); wave != generations.rend(); ++wave) {
    parallel_for(wave->end - wave->begin, threads, [&](std::size_t i, unsigned worker) {
      gather_piece(job_, wave->begin + i, unigrams_, findings[worker]);
    });
  }
  Findings all;
  for (const Findings& part : findings) {
    duplicates += part.duplicates;
    std::ranges::transform(all.balance, part.balance, all.balance.begin(), std::plus{});
  }
  if (all.balance != Findings{}.balance) {
    std::vector<Outbox> outboxes;
    while (outboxes.size() < threads)
      outboxes.emplace_back(job_.outbox(Topic::kBackoffs)).begin(backoff_shape(job_), 0);
    parallel_for(job_.plan.size(), threads, [&](std::size_t index, unsigned worker) {
      send_contexts(job_, index, all, outboxes[worker]);
    });
    for (Outbox& outbox : outboxes) outbox.flush();
  }

  ImageHeader header{};
  header.order = job_.options.order;
  header.closes_sentences = static_cast<std::uint32_t>(job_.options.boundaries);
  describe_vocabulary(header, spellings_, job_.numbering.words);
  const Blueprint blueprint(job_, header, job_.store->read_all<Report>({Topic::kReport}));
  MemorySink sink(ImageLayout(blueprint.header).size);
  for (const Range wave : generations) {
    parallel_for(wave.end - wave.begin, threads, [&](std::size_t i) {
      assemble_piece(job_, blueprint, nullptr, wave.begin + i, sink);
    });
  }
  assemble_front(job_, blueprint, spellings_, sink);
  return sink.pages();
}

void Importer::add_again(const Table& table, std::span<const Token> missing_contexts,
                         unsigned threads) {
  job_.store = std::make_shared<LocalStore>();
  std::uint64_t sender = 0;
  for (unsigned order = 2; order <= table.order(); ++order) {
    const auto groups = slice_groups(table, order, kFeedSize);
    parallel_for(groups.size(), threads, [&](std::size_t group) {
      Feed feed(*this, sender + group, order);
      NgramList list;
      for (const Slice slice : groups[group]) {
        list_ngrams(table, slice, list);
        feed.add_all(list.words, list.values);
      }
      feed.close();
    });
    sender += groups.size();
  }

  // In a fixed order, so that the table does not depend on the threads.
  const Rows rows{missing_contexts, RowShape::bare(table.order() - 1)};
  std::vector<std::span<const WordId>> contexts;
  for (std::size_t row = 0; row < rows.size(); ++row)
    contexts.push_back(unpadded(rows.tokens(row)));
  std::ranges::sort(contexts, std::ranges::lexicographical_compare);
  Feed feed(*this, sender, table.order());
  for (const auto context : contexts) {
    for (std::size_t length = 2; length <= context.size(); ++length)
      feed.add(context.first(length), kBlank);
  }
  feed.close();
}

// Missing suffixes appear as the n-grams are entered. Missing contexts show only once the table is
// laid out, and are rare enough that it is then simply built again with them.
Imported Importer::finish(unsigned threads) {
  Imported result;
  result.image = assemble(threads, result.duplicates);
  if (const auto gaps = job_.store->read_all<Token>({Topic::kGaps}); !gaps.empty()) {
    add_again(Table(std::exchange(result.image, {}).bytes()), gaps, threads);
    result.image = assemble(threads, result.duplicates);
  }
  const auto cells = job_.store->read_all<Token>({Topic::kBlanks});
  const Rows blanks{cells, RowShape::bare(job_.options.order)};
  result.filled = blanks.size();
  fill_blanks(Table(result.image.bytes()), blanks);
  job_.store.reset();
  return result;
}

}  // namespace hashgram
