#include <cmath>
#include <functional>
#include <numeric>
#include <stdexcept>

#include "kenlm/probing.hpp"
#include "kenlm/word_map.hpp"
#include "model/exported_values.hpp"
#include "platform/parallel.hpp"
#include "platform/pipeline.hpp"
#include "table/listing.hpp"

namespace hashgram::kenlm {
namespace {

using Records = ProbingTable<std::byte>;

// The probability's sign bit starts out set, which says that this n-gram is not the suffix of a
// longer one.
void put_values(std::byte* at, Values values, bool has_backoff) {
  values.log10 = without_rounding_excess(values.log10);
  if (values.log10 > 0)
    throw std::invalid_argument(
        "cannot write KenLM format: it cannot hold a log probability above 0");
  values.log10 = -std::fabs(values.log10);
  std::memcpy(at, &values, has_backoff ? sizeof values : sizeof values.log10);
}

void mark_as_suffix(std::byte* values) { values[3] &= std::byte{0x7F}; }

struct Keyed {
  NgramList list;
  Array<std::uint64_t> keys;
  Array<std::uint64_t> suffix_keys;

  void read(const Table& table, Slice slice) {
    list_ngrams(table, slice, list);
    keys.resize(list.size());
    suffix_keys.resize(list.size());
    for (std::size_t i = 0; i < list.size(); ++i) {
      std::uint64_t key = list[i].back();
      for (unsigned k = list.order - 1; k-- > 1;) key = extend_key(key, list[i][k]);
      suffix_keys[i] = key;
      keys[i] = extend_key(key, list[i][0]);
    }
  }
};

template <class Use>
void seek_all(const Records& records, std::span<const std::uint64_t> keys, const Use& use) {
  pipeline(
      keys.size(), [&](std::size_t i) { return records.home(keys[i]); },
      [&](std::size_t i) {
        std::byte* record = records.seek(records.home(keys[i]), keys[i]);
        require(record != nullptr, "source table");
        use(i, record);
      });
}

// Each step enters one group of slices and marks its suffixes, while the next group is listed.
void write_order(const Table& table, unsigned order, const Records& records, const Records& below,
                 std::span<std::byte> unigrams, unsigned threads) {
  const auto groups = slice_groups(table, order, 1 << 20);
  std::array<std::vector<Keyed>, 2> listed;
  for (std::size_t step = 0; step <= groups.size(); ++step) {
    const std::vector<Keyed>& ready = listed[(step + 1) % 2];
    const std::array<std::function<void()>, 3> jobs{
        [&] {
          listed[step % 2].resize(step < groups.size() ? groups[step].size() : 0);
          for (std::size_t i = 0; i < listed[step % 2].size(); ++i)
            listed[step % 2][i].read(table, groups[step][i]);
        },
        [&] {
          for (const Keyed& keyed : ready) {
            seek_all(records, keyed.keys, [&](std::size_t i, std::byte* record) {
              std::memcpy(record, &keyed.keys[i], kKeyBytes);
              put_values(record + kKeyBytes, keyed.list.values[i], order < table.order());
            });
          }
        },
        [&] {
          for (const Keyed& keyed : ready) {
            if (order == 2) {
              for (const std::uint64_t word : keyed.suffix_keys)
                mark_as_suffix(&unigrams[word * sizeof(Values)]);
            } else {
              seek_all(below, keyed.suffix_keys,
                       [](std::size_t, std::byte* record) { mark_as_suffix(record + kKeyBytes); });
            }
          }
        }};
    parallel_for(jobs.size(), groups.size() > 1 ? threads : 1,
                 [&](std::size_t job) { jobs[job](); });
    poll_interrupt();
  }
}

}  // namespace

Pages write_probing(const Table& table, unsigned threads) {
  const Vocabulary& vocabulary = table.vocabulary();
  if (vocabulary.boundaries().start == kNoWord)
    throw std::invalid_argument("cannot write KenLM format: the model has no <s>");
  Header header;
  header.counts.assign(table.ngram_counts().begin(), table.ngram_counts().end());
  Array<std::byte> head = header.bytes();
  const std::array<std::uint32_t, 2> vocabulary_head{0, vocabulary.size()};
  head.append(std::as_bytes(std::span(vocabulary_head)).begin(),
              std::as_bytes(std::span(vocabulary_head)).end());
  std::string word_list;
  for (WordId id = 0; id < vocabulary.size(); ++id) {
    if (vocabulary.spelling(id).find('\0') != std::string_view::npos)
      throw std::invalid_argument("cannot write KenLM format: a word holds a NUL byte");
    word_list.append(vocabulary.spelling(id)).push_back('\0');
  }

  const auto stride = [&](unsigned order) {
    return kKeyBytes + (order == table.order() ? sizeof(float) : sizeof(Values));
  };
  std::vector<std::size_t> sizes{head.size(), header.buckets(1) * kWordRecordBytes,
                                 (header.counts[0] + 1) * sizeof(Values)};
  for (unsigned order = 2; order <= table.order(); ++order)
    sizes.push_back(header.buckets(order) * stride(order));
  sizes.push_back(word_list.size());
  Pages file(std::reduce(sizes.begin(), sizes.end()));
  std::vector<std::span<std::byte>> parts;
  for (std::size_t offset = 0; const std::size_t size : sizes)
    parts.push_back(file.bytes().subspan(std::exchange(offset, offset + size), size));

  std::ranges::copy(head, parts.front().begin());
  std::ranges::copy(std::as_bytes(std::span(word_list)), parts.back().begin());
  for (WordId id = 0; id < vocabulary.size(); ++id) {
    if (id != kUnknown) enter_word(parts[1], hash_padded_word(vocabulary.spelling(id)), id);
    put_values(&parts[2][id * sizeof(Values)], table.unigrams()[id], true);
  }
  Records below;
  for (unsigned order = 2; order <= table.order(); ++order) {
    const Records records(parts[order + 1], stride(order));
    write_order(table, order, records, below, parts[2], threads);
    below = records;
  }
  return file;
}

}  // namespace hashgram::kenlm
