#include "bindings/batch.hpp"
#include "corpus/reader.hpp"
#include "shuffle/local_store.hpp"
#include "shuffle/shared_store.hpp"
#include "train/builder.hpp"
#include "train/held_out.hpp"

namespace hashgram::bindings {
namespace {

using WordsOrNone = std::optional<std::vector<std::string>>;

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

void bind_held_out(py::module_& module) {
  py::class_<Statistics>(module, "Statistics")
      .def_readonly("predictable_words", &Statistics::predictable_words)
      .def_readonly("counts_of_counts", &Statistics::counts_of_counts)
      .def("parameters", [](const Statistics& statistics, std::string_view name,
                            const std::vector<double>& parameters) {
        return make_smoothing(name, parameters, statistics)->parameters();
      });
  py::class_<HeldOut>(module, "HeldOut")
      .def(py::init([](const Builder& builder, std::size_t rows, bool left_out) {
        return HeldOut(builder.job(), rows, left_out);
      }))
      .def("counts",
           [](const HeldOut& held, unsigned order) { return to_numpy(held.counts(order)); })
      .def("totals",
           [](const HeldOut& held, unsigned order) { return to_numpy(held.totals(order)); })
      .def("probabilities",
           [](const HeldOut& held, std::string_view name, const std::vector<double>& parameters,
              const Statistics& statistics, bool unseen) {
             return to_numpy(held.probabilities(*make_smoothing(name, parameters, statistics),
                                                statistics, unseen));
           });
}

}  // namespace

void bind_train(py::module_& module) {
  bind_storage(module);
  py::enum_<Stage>(module, "Stage")
      .value("SHUFFLE", Stage::kShuffle)
      .value("COUNT", Stage::kCount)
      .value("LOOK_UP", Stage::kLookUp)
      .value("ESTIMATE", Stage::kEstimate)
      .value("ASSEMBLE", Stage::kAssemble);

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

  py::enum_<Product>(module, "Product")
      .value("MODEL", Product::kModel)
      .value("COUNTS", Product::kCounts);
  py::class_<BuildOptions>(module, "BuildOptions")
      .def(py::init<>())
      .def_readwrite("order", &BuildOptions::order)
      .def_readwrite("product", &BuildOptions::product)
      .def_readwrite("boundaries", &BuildOptions::boundaries)
      .def_readwrite("continuation_counts", &BuildOptions::continuation_counts)
      .def_readwrite("prune", &BuildOptions::prune)
      .def_readwrite("sampled_rows", &BuildOptions::sampled_rows)
      .def_readwrite("padded_words", &BuildOptions::padded_words)
      .def_readwrite("interpolate_unigrams", &BuildOptions::interpolate_unigrams)
      .def_readwrite("start_log10", &BuildOptions::start_log10)
      .def_readwrite("max_shard_rows", &BuildOptions::max_shard_rows)
      .def_readwrite("buffer_bytes", &BuildOptions::buffer_bytes);

  py::class_<MemoryNeeds>(module, "MemoryNeeds")
      .def_readonly("words", &MemoryNeeds::words)
      .def_readonly("numbering", &MemoryNeeds::numbering)
      .def_readonly("spellings", &MemoryNeeds::spellings)
      .def_readonly("widest_shard", &MemoryNeeds::widest_shard)
      .def_readonly("shards", &MemoryNeeds::shards);

  py::class_<Builder>(module, "Builder")
      .def(py::init<BuildOptions, std::shared_ptr<Store>>())
      .def("add_counts", &Builder::add_counts, py::keep_alive<1, 2>(), WithoutGil())
      .def("check_counts", &Builder::check_counts, WithoutGil())
      .def(
          "make_plan",
          [](Builder& builder, const std::vector<std::uint32_t>& readers, std::uint64_t tokens,
             std::optional<std::string_view> listed, std::optional<std::uint64_t> most_frequent,
             std::uint64_t min_count, WordsOrNone unpruned, std::string unknown_token,
             py::handle normalizer, std::uint64_t memory, unsigned threads) {
            try {
              builder.make_plan(readers, tokens,
                                {listed, most_frequent.value_or(UINT64_MAX), min_count,
                                 std::move(unpruned), std::move(unknown_token), memory, threads},
                                as_normalizer(normalizer));
            } catch (const VocabularyTooLarge& refusal) {
              return MemoryNeeds(refusal.size, builder.job().options.order);
            }
            return builder.memory_needs();
          },
          "readers"_a, "tokens"_a, py::kw_only(), "listed"_a, "most_frequent"_a, "min_count"_a,
          "unpruned"_a, "unknown_token"_a, "normalizer"_a, "memory"_a, "threads"_a, WithoutGil())
      .def("load_plan", &Builder::load_plan, WithoutGil())
      .def("brief_workers", &Builder::brief_workers, WithoutGil())
      .def("shuffle_sources",
           [](const Builder& builder) {
             py::list sources;
             for (const Range tasks : builder.shuffle_sources())
               sources.append(py::make_tuple(tasks.begin, tasks.end));
             return sources;
           })
      .def_property_readonly("rows", [](const Builder& b) { return b.job().numbering.rows; })
      .def_property_readonly("shard_rows",
                             [](const Builder& b) { return b.job().numbering.shard_rows; })
      .def_property_readonly("word_ids", [](const Builder& b) { return b.job().numbering.ids; })
      .def("waves",
           [](const Builder& builder, Stage stage) {
             py::list waves;
             for (const Range wave : builder.waves(stage))
               waves.append(py::make_tuple(wave.begin, wave.end));
             return waves;
           })
      .def(
          "run",
          [](Builder& builder, Stage stage, std::size_t begin, std::size_t end, unsigned threads,
             py::handle progress) {
            builder.run(stage, {begin, end}, threads, [progress](std::size_t done) {
              const HeldGil held;
              call_python(progress, py::int_(done));
            });
          },
          WithoutGil())
      .def_property_readonly("singleton_share",
                             [](const Builder& b) { return b.job().numbering.singleton_share(); })
      .def_property_readonly("unseen_words",
                             [](const Builder& b) { return b.job().numbering.unseen_words; })
      .def_property_readonly("other_forms",
                             [](const Builder& b) { return b.job().numbering.other_forms; })
      .def_property_readonly("merged_spellings",
                             [](const Builder& b) { return b.job().numbering.merged_spellings; })
      .def("statistics", &Builder::statistics)
      .def("request_held_out",
           [](Builder& builder, Store& store, const std::vector<std::uint32_t>& readers,
              std::uint64_t tokens, py::handle normalizer, std::size_t limit) {
             return to_numpy(without_gil([&] {
               return request_held_out(builder.job(), builder.spellings(),
                                       {&store, readers, tokens}, as_normalizer(normalizer), limit);
             }));
           })
      .def("request_sample",
           [](Builder& builder) { return to_numpy(request_sample(builder.job())); })
      .def("choose_smoothing",
           [](Builder& builder, std::string_view name, const std::vector<double>& parameters) {
             return builder.choose_smoothing(name, parameters);
           })
      .def("image_size", &Builder::image_size)
      .def("write_to", &Builder::write_to)
      .def(
          "finish", [](Builder& builder) { return builder.finish(builder.spellings()); },
          WithoutGil());
  bind_held_out(module);
}

}  // namespace hashgram::bindings
