#include "bindings/batch.hpp"
#include "platform/parallel.hpp"
#include "text/document_normalizer.hpp"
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
  batch.text().reserve(source.bytes());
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

// `lower` is a function on bytes. It is needed only for capitals that are not ASCII.
py::object lower_cased(const py::object& self, py::handle lower) {
  const auto& source = self.cast<const Batch&>();
  if (source.indexed() != nullptr) return self;
  const auto lowered = without_gil([&, function = as_normalizer(lower)] {
    return std::make_unique<Rewritten>(source.texts(), has_only_ascii_capitals, function);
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

// `describe` and `normalize` are functions on bytes. The second takes a whole document.
py::object normalized(const DocumentNormalizer& for_ascii, const py::object& self,
                      py::handle describe, py::handle normalize) {
  const auto& source = self.cast<const Batch&>();
  if (source.indexed() != nullptr) return self;
  DocumentNormalizer normalizer = for_ascii;
  without_gil([&] { normalizer.learn(source.texts(), as_normalizer(describe)); });
  const Normalizer host = as_normalizer(normalize);
  return py::cast(mapped(self, source.texts(), Batch::Kind::kText,
                         [&](std::string_view text, std::string& out) {
                           if (!normalizer.append(text, out)) out += host(text);
                         }));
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

  py::class_<DocumentNormalizer>(module, "DocumentNormalizer")
      .def(
          py::init([](py::handle describe) { return DocumentNormalizer(as_normalizer(describe)); }))
      .def("all", normalized);
  bind_subwords(module);
}

}  // namespace hashgram::bindings
