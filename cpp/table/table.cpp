#include "table/table.hpp"

#include "platform/allowance.hpp"
#include "platform/parallel.hpp"
#include "table/reader.hpp"

namespace hashgram {

Table::Table(std::span<const std::byte> image, bool transient)
    : reader_(std::make_shared<TableReader>(image)),
      vocabulary_(&reader_->vocabulary()),
      unigrams_(reader_->unigrams()),
      transient_(transient) {
  const ImageHeader& header = reader_->header();
  spec_ = {header.order,     header.closes_sentences != 0,
           header.rule,      header.words,
           header.spellings, header.text_bytes};
}

std::span<const std::uint64_t> Table::ngram_counts() const { return reader_->ngram_counts(); }

std::optional<Values> Table::find(std::span<const WordId> ngram) const {
  const auto place = reader_->find(ngram);
  return place ? std::optional(reader_->values(*place)) : std::nullopt;
}

Array<std::optional<Values>> Table::find_all(std::span<const WordId> ngrams,
                                             unsigned length) const {
  Array<Place> places(ngrams.size() / length);
  reader_->find_all(ngrams.data(), length, length, places);
  Array<std::optional<Values>> found(places.size());
  for (std::size_t i = 0; i < places.size(); ++i)
    found[i] = places[i].node == kNoNode ? std::nullopt : std::optional(reader_->values(places[i]));
  return found;
}

void Table::release_pages() const {
  if (transient_) system::release_mapped_pages(std::as_bytes(reader_->buckets()));
}

Pages respelled_table(const Table& table, WordList words, const Allowance& allowance) {
  const TableReader& reader = table.reader();
  const WordList spellings = with_markers(std::move(words));
  TableSpec spec = table.spec();
  spec.set_vocabulary(spellings, spec.words);
  ImageHeader header = header_for(spec);
  header.segments = reader.segments().size();
  header.buckets = reader.buckets().size();
  const ImageOffsets offsets(header);
  const Pages front(offsets.buckets);
  write_front(header, table.ngram_counts(), reader.segments(), table.unigrams(), spellings,
              front.bytes());
  DraftImage image(offsets.size, allowance);
  image.write(0, front.bytes());
  const auto buckets = std::as_bytes(reader.buckets());
  parallel_runs(buckets.size(), 2 * kHugePage, 1,
                [&](std::size_t first, std::size_t end, unsigned) {
                  image.write(offsets.buckets + first, buckets.subspan(first, end - first));
                  table.release_pages();
                });
  return image.finish();
}

Pages unigram_table(const Table& table) {
  TableSpec spec = table.spec();
  WordList spellings;
  for (WordId id = 0; id < spec.spellings; ++id) spellings.add(table.vocabulary().spelling(id));
  spec.set_vocabulary(spellings, spec.words);
  spec.order = 1;
  ImageHeader header = header_for(spec);
  header.word_slots = header.word_slots * 3 / 4;
  header.segments = 1;
  Segment root{};
  root.order = 1;
  const Pages image(ImageOffsets(header).size);
  write_front(header, table.ngram_counts().first(1), {&root, 1}, table.unigrams(), spellings,
              image.bytes());
  return image;
}

}  // namespace hashgram
