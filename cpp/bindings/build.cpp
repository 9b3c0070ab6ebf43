#include <pybind11/functional.h>

#include "bindings/batch.hpp"
#include "build/builder.hpp"
#include "build/corpus.hpp"
#include "build/local_store.hpp"
#include "build/shared_store.hpp"
#include "query/table_scorer.hpp"

namespace hashgram::bindings {
namespace {

using WordsOrNone = std::optional<std::vector<std::string>>;

void bind_storage(py::module_& module) {
  const py::class_<Store, std::shared_ptr<Store>> store(module, "Store");
  py::class_<LocalStore, Store, std::shared_ptr<LocalStore>>(module, "LocalStore")
      .def(py::init<std::size_t, std::string>());

  py::class_<SharedStore, Store, std::shared_ptr<SharedStore>>(module, "SharedStore")
      .def(py::init<std::string>())
      .def("accept", &SharedStore::accept, WithoutGil())
      .def("commit", &SharedStore::commit, WithoutGil());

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
           [](const HeldOut& held, unsigned order) {
             Array<double> totals(held.size());
             std::ranges::transform(held.followers(order), totals.begin(), &Followers::total);
             return to_numpy(std::move(totals));
           })
      .def("probabilities",
           [](const HeldOut& held, std::string_view name, const std::vector<double>& parameters,
              const Statistics& statistics, bool unseen) {
             return to_numpy(held.probabilities(*make_smoothing(name, parameters, statistics),
                                                statistics, unseen));
           });
}

}  // namespace

void bind_build(py::module_& module) {
  bind_storage(module);
  py::enum_<Stage>(module, "Stage")
      .value("SCATTER", Stage::kScatter)
      .value("COUNT", Stage::kCount)
      .value("ANSWER", Stage::kAnswer)
      .value("ESTIMATE", Stage::kEstimate)
      .value("ASSEMBLE", Stage::kAssemble);

  py::enum_<Separators>(module, "Separators")
      .value("WHITESPACE", Separators::kWhitespace)
      .value("WITHOUT_FORM_FEEDS", Separators::kWithoutFormFeeds);
  py::class_<CorpusReader>(module, "CorpusReader")
      .def(py::init<std::shared_ptr<Store>, std::uint32_t, bool, bool, Separators>())
      .def(
          "add",
          [](CorpusReader& reader, std::uint64_t block, const Batch& batch) {
            return reader.add(block, batch.sentences);
          },
          WithoutGil())
      .def("finish", &CorpusReader::finish, WithoutGil())
      .def_property_readonly("vocabulary_bytes", &CorpusReader::vocabulary_bytes);

  py::class_<Builder>(module, "Builder")
      .def(py::init([](std::shared_ptr<Store> store, unsigned order, bool counts_only,
                       bool boundaries, bool adjusted_counts, std::vector<std::uint64_t> prune,
                       std::uint64_t sampled_rows, std::uint64_t padded_words,
                       bool interpolate_unigrams, float start_log10, std::uint64_t max_piece_rows,
                       std::size_t outbox_bytes) {
             return std::make_unique<Builder>(
                 BuildOptions{.order = order,
                              .product = counts_only ? Product::kCounts : Product::kModel,
                              .boundaries = boundaries,
                              .adjusted_counts = adjusted_counts,
                              .prune = std::move(prune),
                              .sampled_rows = sampled_rows,
                              .padded_words = padded_words,
                              .interpolate_unigrams = interpolate_unigrams,
                              .start_log10 = start_log10,
                              .max_piece_rows = max_piece_rows,
                              .outbox_bytes = outbox_bytes},
                 std::move(store));
           }),
           "store"_a, py::kw_only(), "order"_a, "counts_only"_a, "boundaries"_a,
           "adjusted_counts"_a, "prune"_a, "sampled_rows"_a, "padded_words"_a,
           "interpolate_unigrams"_a, "start_log10"_a, "max_piece_rows"_a, "outbox_bytes"_a)
      .def(
          "add_counts",
          [](Builder& builder, const TableScorer& counts, std::uint32_t reader) {
            builder.add_counts(counts.table(), reader);
          },
          py::keep_alive<1, 2>())
      .def(
          "settle",
          [](Builder& builder, const std::vector<std::uint32_t>& readers, std::uint64_t tokens,
             WordsOrNone listed, std::optional<std::uint64_t> most_frequent,
             std::uint64_t min_count, WordsOrNone unpruned, bool normalize, std::uint64_t memory) {
            builder.settle(readers, tokens,
                           {std::move(listed), most_frequent.value_or(UINT64_MAX), min_count,
                            std::move(unpruned), memory},
                           normalize ? nfc() : Normalizer{});
          },
          "readers"_a, "tokens"_a, py::kw_only(), "listed"_a, "most_frequent"_a, "min_count"_a,
          "unpruned"_a, "normalize"_a, "memory"_a, WithoutGil())
      .def("join", &Builder::join, WithoutGil())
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
             const std::function<void(std::size_t)>& progress) {
            builder.run(stage, {begin, end}, threads, progress);
          },
          WithoutGil())
      .def_property_readonly("singleton_share",
                             [](const Builder& builder) {
                               const Numbering& numbering = builder.job().numbering;
                               return static_cast<double>(numbering.singletons) /
                                      static_cast<double>(numbering.rows);
                             })
      .def("statistics", &Builder::statistics)
      .def("ask",
           [](Builder& builder, const Batch& batch, bool keep_empty, std::size_t limit) {
             return to_numpy(without_gil(
                 [&] { return builder.ask(batch.sentences, keep_empty, nfc(), limit); }));
           })
      .def("ask_sample", [](Builder& builder) { return to_numpy(builder.ask_sample()); })
      .def("choose_smoothing",
           [](Builder& builder, std::string_view name, const std::vector<double>& parameters) {
             return builder.choose_smoothing(name, parameters);
           })
      .def("image_size", &Builder::image_size)
      .def("write_to", &Builder::write_to)
      .def("finish", &Builder::finish, WithoutGil());
  bind_held_out(module);
}

}  // namespace hashgram::bindings
