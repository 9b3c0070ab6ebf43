#include <charconv>

#include "bindings/batch.hpp"
#include "subword/byte_level.hpp"
#include "subword/sentencepiece.hpp"
#include "subword/splitter.hpp"

namespace hashgram::bindings {
namespace {

std::string_view piece_with_id(const WordList& pieces, std::int64_t id) {
  if (id >= 0 && id < pieces.size() && !pieces[static_cast<WordId>(id)].empty())
    return pieces[static_cast<WordId>(id)];
  throw py::value_error("the tokenizer has no token with id " + std::to_string(id) +
                        "; its ids run from 0 to " + std::to_string(pieces.size() - 1));
}

// Replaces each word that was given as an integer with the piece that has this id.
py::object with_ids_spelled(const Subwords& subwords, const py::object& self) {
  const WordList& pieces = subwords.pieces;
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

// `encode` gives a list of pieces for each text. A piece is an id, or a str that spells it out.
void ask_library(py::handle encode, const WordList& pieces, std::span<const std::string_view> texts,
                 ExtraTokens& extras, Encoded& out) {
  const HeldGil held;
  const py::list asked(texts.size());
  for (std::size_t i = 0; i < texts.size(); ++i) asked[i] = to_str(texts[i]);
  const py::list rows = call_python(encode, asked);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    for (const py::handle piece : py::list(rows[i])) {
      if (PyUnicode_Check(piece.ptr())) {
        extras.add_words(utf8(piece.ptr()), out.ids);
        continue;
      }
      const auto id = PyLong_AsSsize_t(piece.ptr());
      piece_with_id(pieces, id);
      out.ids.push_back(static_cast<WordId>(id));
    }
    out.offsets.push_back(static_cast<std::int64_t>(out.ids.size()));
  }
}

py::object split_subwords(SubwordSplitter& splitter, const py::object& self, py::handle compose,
                          py::handle encode, unsigned threads) {
  const auto& source = self.cast<const Batch&>();
  std::vector<Batch::Kind> kinds(source.size());
  Array<std::uint8_t> is_split(source.size());
  for (std::size_t i = 0; i < source.size(); ++i) {
    kinds[i] = source.kind(i);
    is_split[i] = kinds[i] == Batch::Kind::kSplit ? 1 : 0;
  }
  if (std::ranges::count(kinds, Batch::Kind::kText) == 0) return self;
  const SplitterHost host{as_normalizer(compose), [&](auto texts, auto& extras, auto& out) {
                            ask_library(encode, splitter.subwords().pieces, texts, extras, out);
                          }};
  auto text = without_gil([&] { return splitter.split(source.texts(), is_split, host, threads); });
  return py::cast(Batch(std::move(text), std::move(kinds)));
}

std::shared_ptr<Subwords> from_pieces(const std::vector<std::string_view>& pieces) {
  auto subwords = std::make_shared<Subwords>();
  for (const std::string_view piece : pieces) subwords->pieces.add(with_whitespace_named(piece));
  return subwords;
}

std::shared_ptr<Subwords> from_byte_level(std::vector<std::string_view> pieces,
                                          std::vector<std::string_view> merges,
                                          std::vector<std::string> added_tokens, int expression,
                                          std::string_view classes, bool add_prefix_space,
                                          bool ignore_merges, bool needs_nfc) {
  auto subwords = from_pieces(pieces);
  const auto* first = reinterpret_cast<const PatternClass*>(classes.data());
  subwords->model = byte_level_model({std::move(pieces),
                                      std::move(merges),
                                      std::move(added_tokens),
                                      static_cast<Expression>(expression),
                                      {first, first + classes.size()},
                                      add_prefix_space,
                                      ignore_merges,
                                      needs_nfc});
  return subwords;
}

// `arithmetic()` gives that of the installed library, or None. Only a unigram model needs it.
std::shared_ptr<Subwords> from_sentencepiece(std::string_view bytes,
                                             const py::function& arithmetic) {
  using Type = SentencePieceFile::Type;
  const SentencePieceFile file(bytes);
  auto subwords = std::make_shared<Subwords>();
  subwords->byte_pieces.resize(file.byte_fallback ? 256 : 0, 0);
  for (const auto& [text, score, type] : file.pieces) {
    const WordId id = subwords->pieces.add(with_whitespace_named(text));
    if (type == Type::kUnknown) subwords->unknown_piece = id;
    if (std::uint8_t byte = 0; type == Type::kByte && file.byte_fallback && text.size() == 6) {
      std::from_chars(&text[3], &text[5], byte, 16);  // as in <0xC3>
      subwords->byte_pieces[byte] = id;
    }
  }
  std::optional<Arithmetic> known;
  if (file.algorithm == SentencePieceFile::Algorithm::kUnigram) {
    if (const auto given = arithmetic().cast<std::optional<std::tuple<bool, float, bool>>>())
      known = {std::get<0>(*given), std::get<1>(*given), std::get<2>(*given)};
  }
  subwords->model = sentencepiece_model(file, known);
  return subwords;
}

py::tuple spellings(const Subwords& subwords) {
  py::tuple pieces(subwords.pieces.size());
  for (WordId id = 0; id < subwords.pieces.size(); ++id) pieces[id] = to_str(subwords.pieces[id]);
  return pieces;
}

}  // namespace

void bind_subwords(py::module_& module) {
  py::class_<Subwords, std::shared_ptr<Subwords>>(module, "Subwords")
      .def(py::init(&from_pieces))
      .def_static("byte_level", from_byte_level, "pieces"_a, "merges"_a, "added_tokens"_a,
                  "expression"_a, "classes"_a, "add_prefix_space"_a, "ignore_merges"_a,
                  "needs_nfc"_a)
      .def_static("sentencepiece", from_sentencepiece)
      .def_property_readonly("has_model",
                             [](const Subwords& self) { return self.model != nullptr; })
      .def("respelled",
           [](Subwords copy, const std::vector<std::string_view>& pieces) {
             if (pieces.size() != copy.pieces.size())
               throw py::value_error("expected one for each id");
             copy.pieces = from_pieces(pieces)->pieces;
             return copy;
           })
      .def("pieces", spellings)
      .def("spell_ids", with_ids_spelled);

  py::class_<SubwordSplitter>(module, "SubwordSplitter")
      .def(
          py::init([](std::shared_ptr<Subwords> subwords, bool has_special_words, bool keeps_spaces,
                      bool spells_unknown, std::size_t cache_bytes, std::size_t longest_chunk) {
            return std::make_unique<SubwordSplitter>(
                std::move(subwords), SplitterOptions{has_special_words, keeps_spaces,
                                                     spells_unknown, cache_bytes, longest_chunk});
          }),
          "subwords"_a, "has_special_words"_a = false, "keeps_spaces"_a = true,
          "spells_unknown"_a = true, "cache_bytes"_a = 0, "longest_chunk"_a = SIZE_MAX)
      .def("split", split_subwords)
      .def("forget", &SubwordSplitter::forget);
}

}  // namespace hashgram::bindings
