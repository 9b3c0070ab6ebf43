// Stores, and reading and numbering a corpus into one.
#include <set>
#include <variant>

#include "bindings/batch.hpp"
#include "corpus/numbering.hpp"
#include "corpus/reader.hpp"
#include "platform/sink.hpp"
#include "shuffle/local_store.hpp"
#include "shuffle/shared_store.hpp"

namespace hashgram::bindings {
namespace {

// To Python, a catalog is a tuple of its fields.
using CatalogFields =
    std::tuple<std::uint32_t, std::uint32_t, std::uint64_t, decltype(Catalog::channels)>;

Catalog catalog_of(const CatalogFields& fields) {
  const auto& [first_file, files, chunks, channels] = fields;
  return {first_file, files, chunks, channels};
}

void bind_storage(py::module_& module) {
  const py::class_<Store, std::shared_ptr<Store>> store(module, "Store");
  py::class_<LocalStore, Store, std::shared_ptr<LocalStore>>(module, "LocalStore")
      .def(py::init<std::size_t, std::string>());

  py::class_<SharedStore, Store, std::shared_ptr<SharedStore>>(module, "SharedStore")
      .def(py::init<std::string>())
      .def("begin", &SharedStore::begin, WithoutGil())
      .def(
          "commit",
          [](SharedStore& store) {
            const Catalog catalog = store.commit();
            return CatalogFields(catalog.first_file, catalog.files, catalog.chunks,
                                 catalog.channels);
          },
          WithoutGil())
      .def("accept", [](SharedStore& store,
                        const CatalogFields& catalog) { store.accept(catalog_of(catalog)); })
      .def(
          "merge",
          [](SharedStore& store, const CatalogFields& catalog, std::uint32_t part,
             std::uint32_t parts) { store.merge(catalog_of(catalog), part, parts); },
          WithoutGil());

  py::class_<Sink, std::shared_ptr<Sink>>(module, "Sink")
      .def("write",
           [](Sink& sink, std::uint64_t offset, const py::buffer& content) {
             const HeldBytes held(content);
             without_gil([&] { sink.write(offset, held.bytes()); });
           })
      .def("flush", &Sink::flush, WithoutGil());
  py::class_<MemorySink, Sink, std::shared_ptr<MemorySink>>(module, "MemorySink")
      .def(py::init<std::size_t>())
      .def("pages", &MemorySink::pages);
  py::class_<FileSink, Sink, std::shared_ptr<FileSink>>(module, "FileSink")
      .def(py::init<std::string, std::uint64_t>())
      .def("close", &FileSink::close, WithoutGil());
}

}  // namespace

void bind_corpus(py::module_& module) {
  bind_storage(module);
  py::enum_<Separators>(module, "Separators")
      .value("WHITESPACE", Separators::kWhitespace)
      .value("WITHOUT_FORM_FEEDS", Separators::kWithoutFormFeeds);
  py::class_<CorpusReader>(module, "CorpusReader")
      .def(py::init([](std::shared_ptr<Store> store, std::uint32_t part, std::uint32_t index,
                       bool boundaries, bool keep_empty, Separators separators) {
        return std::make_unique<CorpusReader>(std::move(store), part, index, boundaries, keep_empty,
                                              separators);
      }))
      .def_property_readonly("id", &CorpusReader::id)
      .def(
          "add",
          [](CorpusReader& reader, std::uint64_t block, const Batch& batch) {
            const IndexedText* indexed = batch.indexed();
            return indexed != nullptr ? reader.add(block, indexed->view())
                                      : reader.add(block, batch.texts());
          },
          WithoutGil())
      .def("finish", &CorpusReader::finish, WithoutGil())
      .def_property_readonly("vocabulary_bytes", &CorpusReader::vocabulary_bytes);

  py::class_<VocabularySize>(module, "VocabularySize")
      .def_readonly("spellings", &VocabularySize::spellings)
      .def_property_readonly("numbering_bytes", &VocabularySize::numbering_bytes);
  py::class_<NumberedWords>(module, "NumberedWords")
      .def("has_seen_any",
           [](const NumberedWords& numbered, const std::set<std::string, std::less<>>& words) {
             for (WordId id = 0; id < numbered.words - numbered.unseen_words; ++id) {
               if (words.contains(numbered.spellings[id])) return true;
             }
             return false;
           })
      .def_readonly("unseen_words", &NumberedWords::unseen_words)
      .def_readonly("other_forms", &NumberedWords::other_forms)
      .def_readonly("merged_spellings", &NumberedWords::merged_spellings);
  module.def(
      "number_words",
      [](Store& store, const std::vector<std::uint32_t>& readers, bool boundaries,
         std::optional<std::string_view> listed, std::optional<std::uint64_t> most_frequent,
         std::uint64_t min_count, std::optional<std::vector<std::string>> unpruned,
         std::uint64_t pruned_count, std::string unknown_token, py::handle normalizer,
         std::uint64_t memory, unsigned threads) -> std::variant<NumberedWords, VocabularySize> {
        try {
          return number_words(
              store, readers,
              {boundaries, listed, most_frequent.value_or(UINT64_MAX), min_count,
               std::move(unpruned), pruned_count, std::move(unknown_token), memory, threads},
              as_normalizer(normalizer));
        } catch (const VocabularyTooLarge& refusal) {
          return refusal.size;
        }
      },
      "store"_a, "readers"_a, py::kw_only(), "boundaries"_a, "listed"_a, "most_frequent"_a,
      "min_count"_a, "unpruned"_a, "pruned_count"_a, "unknown_token"_a, "normalizer"_a, "memory"_a,
      "threads"_a, WithoutGil());
}

}  // namespace hashgram::bindings
