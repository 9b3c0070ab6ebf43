#include "arpa/ngram_sorter.hpp"

#include "platform/parallel.hpp"

namespace hashgram {
namespace {

// Sorts by the first eight bytes, and compares whole words only where those are equal.
Array<WordId> words_by_spelling(const Vocabulary& vocabulary) {
  Array<Token> starts(2 * std::size_t{vocabulary.size()}, 0);
  for (WordId word = 0; word < vocabulary.size(); ++word) {
    const std::string_view start = vocabulary.spelling(word).substr(0, 2 * kCellBytes);
    for (std::size_t i = 0; i < start.size(); ++i) {
      starts[2 * std::size_t{word} + i / kCellBytes] |= Token{static_cast<unsigned char>(start[i])}
                                                        << 8 * (kCellBytes - 1 - i % kCellBytes);
    }
  }
  const Rows rows{starts, 2};
  Array<WordId> words = sort_rows(rows);
  for (WordId *first = words.begin(), *end = first; first < words.end(); first = end) {
    while (end < words.end() && std::ranges::equal(rows.tokens(*end), rows.tokens(*first))) ++end;
    std::ranges::sort(first, end, {}, [&](WordId word) { return vocabulary.spelling(word); });
    if ((first - words.begin()) % 4096 == 0) poll_interrupt();
  }
  return words;
}

}  // namespace

NgramSorter::NgramSorter(const Table& table, Allowance allowance)
    : table_(&table),
      allowance_(std::move(allowance)),
      store_(allowance_.store_bytes, allowance_.folder),
      words_(words_by_spelling(table.vocabulary())),
      ranks_(words_.size()) {
  for (Token rank = 0; rank < words_.size(); ++rank) ranks_[words_[rank]] = rank;
}

// Makes a row for each n-gram of a slice, with the ranks of its words and then its values.
void NgramSorter::read_ranked(Slice slice, NgramList& list, Array<Token>& cells) const {
  list_ngrams(*table_, slice, list);
  resize_rows(cells, list.size(), width());
  for (std::size_t i = 0; i < list.size(); ++i) {
    Token* row = &cells[i * width()];
    for (const WordId word : list[i]) *row++ = ranks_[word];
    std::memcpy(row, &list.values[i], sizeof(Values));
  }
}

// A small slice gives more than its share of the sample, which can only make ranges smaller.
KeyRanges NgramSorter::choose_ranges() const {
  if (table_->ngram_counts()[order_ - 1] <= part_size_) return {{}, order_};
  Array<Token> sample;
  Array<Token> cells;
  NgramList list;
  for (const Slice slice : slices_of(*table_, order_)) {
    const auto one_in =
        std::min<std::uint64_t>(part_size_ / KeyRanges::kSamples, slice.end - slice.begin);
    read_ranked(sample_of(slice, one_in), list, cells);
    sample.append(cells.begin(), cells.end());
    poll_interrupt();
  }
  return KeyRanges::from_sample({sample, order_, width() - order_});
}

std::size_t NgramSorter::start_order(unsigned order) {
  order_ = order;
  const std::uint64_t ngrams = table_->ngram_counts()[order - 1];
  // A part's text is held too, until it has been written.
  part_size_ = partition_rows(ngrams, 150 + 30 * order, allowance_);
  if (order == 1) return (words_.size() + part_size_ - 1) / part_size_;

  const KeyRanges ranges = choose_ranges();
  const auto groups = slice_groups(*table_, order, part_size_);
  run_senders(store_, ranges.size(), ngrams * width(), allowance_, groups.size(),
              [&](std::size_t group, unsigned, ShuffleBuffer& buffer) {
                const RowWriter writer(buffer, RowChannel{order}, width(), {});
                NgramList list;
                Array<Token> cells;
                for (const Slice slice : groups[group]) {
                  read_ranked(slice, list, cells);
                  ranges.send(cells, width(), writer);
                }
              });
  return ranges.size();
}

void NgramSorter::list(std::size_t part, NgramList& list) {
  list.order = order_;
  list.words.clear();
  list.values.clear();
  if (order_ == 1) {
    const std::size_t first = part * part_size_;
    list.words.append(&words_[first], words_.data() + std::min(words_.size(), first + part_size_));
    for (const WordId word : list.words) list.values.push_back(table_->unigrams()[word]);
    return;
  }
  Array<Token> cells;
  load_rows(store_, RowChannel{order_}[part], cells);
  store_.discard(RowChannel{order_}[part]);
  const RowsOf<Values> rows(cells, order_);
  list.words.resize(rows.size() * order_);
  list.values.reserve(rows.size());
  for (WordId* word = list.words.data(); const std::uint32_t row : sort_rows(rows)) {
    for (const Token rank : rows.tokens(row)) *word++ = words_[rank];
    list.values.push_back(rows.payload(row));
  }
}

}  // namespace hashgram
