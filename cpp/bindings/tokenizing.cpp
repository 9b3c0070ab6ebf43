#include <charconv>

#include "bindings/batch.hpp"
#include "platform/parallel.hpp"
#include "subword/splitter.hpp"
#include "text/lines.hpp"
#include "text/rewrite.hpp"
#include "text/tokenize.hpp"

namespace hashgram::bindings {
namespace {

// Makes a batch in which write(sentence, out) has replaced each raw sentence with one of this kind.
template <class Write>
Batch mapped(const py::object& self, Texts texts, Batch::Kind kind, const Write& write) {
  const auto& source = self.cast<const Batch&>();
  Batch batch;
  batch.owners.push_back(self);
  const ReleasedGil released;
  for (std::size_t i = 0; i < source.size(); ++i) {
    if (source.kind(i) != Batch::Kind::kText) {
      batch.add(source.texts()[i], source.kind(i));
      continue;
    }
    write(texts[i], batch.text());
    batch.add_written(kind);
    if (i % 1024 == 1023) poll_interrupt();
  }
  batch.seal();
  return batch;
}

py::object tokenized(const Splitter& splitter, const py::object& self) {
  const auto& source = self.cast<const Batch&>();
  if (source.indexed() != nullptr) return self;
  const auto composed = without_gil([&] {
    return std::make_unique<Rewritten>(source.texts(), is_surely_nfc, splitter.normalizer);
  });
  return py::cast(
      mapped(self, composed->texts(), Batch::Kind::kSplit,
             [&](std::string_view text, std::string& out) { splitter.split(text, out); }));
}

// `lower` is a function on bytes. It is needed only for sentences that are not ASCII.
py::object lower_cased(const py::object& self, py::handle lower) {
  const auto& source = self.cast<const Batch&>();
  if (source.indexed() != nullptr) return self;
  const auto lowered = without_gil([&, function = as_normalizer(lower)] {
    return std::make_unique<Rewritten>(source.texts(), is_ascii, function);
  });
  return py::cast(mapped(self, lowered->texts(), Batch::Kind::kText, append_lower_ascii));
}

// Sentence i has ids[offsets[i], offsets[i + 1]). Each id is the word that its digits spell.
Batch batch_of_ids(const InputArray<std::uint32_t>& ids, const InputArray<std::int64_t>& offsets,
                   const std::vector<std::size_t>& nulls) {
  const ReleasedGil released;
  check_offsets({view(ids), view(offsets)});
  IndexedText text{{}, {}};
  text.indices.ids.append(view(ids).begin(), view(ids).end());
  text.indices.offsets.append(view(offsets).begin(), view(offsets).end());
  Array<std::uint32_t> distinct = index_numbers(text.indices.ids);
  for (const std::uint32_t id : distinct) text.words.add(std::to_string(id));
  std::vector kinds(nulls.empty() ? 0 : view(offsets).size() - 1, Batch::Kind::kSplit);
  for (const std::size_t sentence : nulls) kinds.at(sentence) = Batch::Kind::kNull;
  Batch batch(std::move(text), std::move(kinds));
  batch.token_ids = std::move(distinct);
  return batch;
}

std::string_view piece_with_id(const WordList& pieces, std::int64_t id) {
  if (id >= 0 && id < pieces.size() && !pieces[static_cast<WordId>(id)].empty())
    return pieces[static_cast<WordId>(id)];
  throw py::value_error("the tokenizer has no token with id " + std::to_string(id) +
                        "; its ids run from 0 to " + std::to_string(pieces.size() - 1));
}

// Replaces each word that was given as an integer with the piece that has this id.
py::object with_ids_spelled(const py::object& self, const WordList& pieces) {
  const auto& source = self.cast<const Batch&>();
  if (!source.token_ids.empty()) {
    IndexedText text{{}, source.indexed()->indices};
    for (const std::uint32_t id : source.token_ids) text.words.add(piece_with_id(pieces, id));
    return py::cast(Batch(std::move(text)));
  }
  const auto has_ids = [&](std::size_t i) {
    return source.kind(i) == Batch::Kind::kSplit &&
           source.texts()[i].find(Batch::kAfterId) != std::string_view::npos;
  };
  std::size_t first = source.indexed() != nullptr ? source.size() : 0;
  while (first < source.size() && !has_ids(first)) ++first;
  if (first == source.size()) return self;

  Batch batch;
  batch.owners.push_back(self);
  for (std::size_t i = 0; i < source.size(); ++i) {
    std::string_view rest = source.texts()[i];
    if (!has_ids(i)) {
      batch.add(rest, source.kind(i));
      continue;
    }
    while (!rest.empty()) {
      std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
      rest.remove_prefix(word.size());
      if (std::int64_t id = 0; rest.starts_with(Batch::kAfterId)) {
        std::from_chars(word.data(), word.data() + word.size(), id);
        word = piece_with_id(pieces, id);
      }
      batch.text().append(word).push_back(' ');
      rest.remove_prefix(std::min<std::size_t>(1, rest.size()));
    }
    batch.add_written(Batch::Kind::kSplit);
  }
  batch.seal();
  return py::cast(std::move(batch));
}

void add_spelled_pieces(std::string_view text, const Pieces& pieces, Splits& splits) {
  for (text = trim(text); !text.empty();) {
    const auto length =
        static_cast<std::size_t>(std::ranges::find_if(text, is_whitespace) - text.begin());
    const std::string_view piece = text.substr(0, length);
    splits.pieces.ids.push_back(pieces.first_extra() + splits.extras.intern(piece));
    text = trim(text.substr(length));
  }
}

// A row is a sequence of pieces. Each is an id, or a str of one or more pieces that are spelled
// out.
void add_row(py::handle row, const Pieces& pieces, Splits& splits) {
  for (const py::handle piece : py::reinterpret_borrow<py::iterable>(row)) {
    if (PyUnicode_Check(piece.ptr())) {
      add_spelled_pieces(utf8(piece.ptr()), pieces, splits);
      continue;
    }
    const auto id = PyLong_AsSsize_t(piece.ptr());
    piece_with_id(pieces.spellings, id);
    splits.pieces.ids.push_back(static_cast<WordId>(id));
  }
}

void end_row(Splits& splits) {
  splits.pieces.offsets.push_back(static_cast<std::int64_t>(splits.pieces.ids.size()));
}

// Calls split_words(words), which returns a row or None for each word, and the indices of the words
// that cannot end a sentence.
Splits ask_about_words(py::handle split_words, const Words& words, const Pieces& pieces) {
  const HeldGil held;
  const py::list asked(words.count);
  for (std::size_t i = 0; i < words.count; ++i) asked[i] = to_str(words[i]);
  const auto [rows, not_last] =
      call_python(split_words, asked).cast<std::pair<py::list, std::vector<std::size_t>>>();
  Splits splits;
  splits.uses.resize(words.count, WordUse::kAnywhere);
  for (const std::size_t i : not_last) splits.uses.at(i) = WordUse::kNotLast;
  for (std::size_t i = 0; i < words.count; ++i) {
    if (const py::object row = rows[i]; row.is_none())
      splits.uses[i] = WordUse::kNowhere;
    else
      add_row(row, pieces, splits);
    end_row(splits);
  }
  return splits;
}

// Calls split_sentences(texts) for the raw ones among the chosen sentences. It returns their rows.
Splits ask_about_sentences(py::handle split_sentences, const Batch& batch,
                           std::span<const std::size_t> chosen, const Pieces& pieces) {
  const HeldGil held;
  py::list asked;
  for (const std::size_t i : chosen) {
    if (batch.kind(i) == Batch::Kind::kText) asked.append(to_str(batch.texts()[i]));
  }
  const py::list rows = call_python(split_sentences, asked);
  Splits splits;
  for (std::size_t next = 0; const std::size_t i : chosen) {
    if (batch.kind(i) == Batch::Kind::kText)
      add_row(rows[next++], pieces, splits);
    else
      add_spelled_pieces(batch.texts()[i], pieces, splits);
    end_row(splits);
  }
  return splits;
}

// If `split_words` is None, every sentence goes to `split_sentences`.
py::object split_subwords(SubwordSplitter& splitter, const py::object& self, py::handle split_words,
                          py::handle split_sentences, unsigned threads) {
  const auto& source = self.cast<const Batch&>();
  std::vector<Batch::Kind> kinds(source.size());
  Array<std::uint8_t> whole(source.size());
  for (std::size_t i = 0; i < source.size(); ++i) {
    kinds[i] = source.kind(i);
    whole[i] = split_words.is_none() || kinds[i] == Batch::Kind::kSplit ? 1 : 0;
  }
  if (std::ranges::count(kinds, Batch::Kind::kText) == 0) return self;
  const Pieces& pieces = splitter.pieces();
  const SubwordLibrary library{
      [&](const Words& words) { return ask_about_words(split_words, words, pieces); },
      [&](std::span<const std::size_t> chosen) {
        return ask_about_sentences(split_sentences, source, chosen, pieces);
      }};
  auto text = without_gil([&] { return splitter.split(source.texts(), whole, library, threads); });
  return py::cast(Batch(std::move(text), std::move(kinds)));
}

std::unique_ptr<SubwordSplitter> make_subword_splitter(
    const std::vector<std::string_view>& spellings, const std::optional<std::vector<float>>& scores,
    std::optional<std::pair<bool, float>> arithmetic, std::size_t cache_bytes, bool joins_lines,
    std::size_t most_new_words) {
  Pieces pieces;
  pieces.joins_lines = joins_lines && scores && arithmetic;
  for (const std::string_view spelling : spellings) pieces.spellings.add(spelling);
  if (scores) {
    pieces.unigram = std::make_unique<Unigram>(
        pieces.spellings, *scores,
        arithmetic ? std::optional<Arithmetic>({arithmetic->first, arithmetic->second})
                   : std::nullopt);
  }
  return std::make_unique<SubwordSplitter>(std::move(pieces), cache_bytes, most_new_words);
}

}  // namespace

void bind_tokenizing(py::module_& module) {
  module.def("lower_cased", lower_cased);
  module.def("batch_of_ids", batch_of_ids, "ids"_a, "offsets"_a, "nulls"_a = py::tuple());

  py::class_<Splitter>(module, "Splitter")
      .def(py::init([](const py::bytes& table, py::handle normalizer, bool verbatim) {
             const std::string_view bytes(table);
             const auto* classes = reinterpret_cast<const CharacterClass*>(bytes.data());
             return Splitter{
                 {classes, classes + bytes.size()}, as_normalizer(normalizer), verbatim};
           }),
           py::keep_alive<1, 3>())
      .def("all", tokenized)
      .def("one", [](const Splitter& split, const py::str& sentence) {
        std::string tokens;
        split(utf8(sentence.ptr()), tokens);
        return py::bytes(tokens);
      });

  py::class_<SubwordSplitter>(module, "SubwordSplitter")
      .def(py::init(&make_subword_splitter), "pieces"_a, "unigram_scores"_a, "arithmetic"_a,
           "cache_bytes"_a, "joins_lines"_a = false, "most_new_words"_a = SIZE_MAX)
      .def("split", split_subwords)
      .def("spell_ids", [](const SubwordSplitter& splitter, const py::object& batch) {
        return with_ids_spelled(batch, splitter.pieces().spellings);
      });
}

}  // namespace hashgram::bindings
