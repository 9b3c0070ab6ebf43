#include "bindings/batch.hpp"
#include "train/builder.hpp"
#include "train/held_out.hpp"

namespace hashgram::bindings {
namespace {

py::list as_pairs(const std::vector<Range>& ranges) {
  py::list pairs;
  for (const Range range : ranges) pairs.append(py::make_tuple(range.begin, range.end));
  return pairs;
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
  py::enum_<Stage>(module, "Stage")
      .value("SHUFFLE", Stage::kShuffle)
      .value("COUNT", Stage::kCount)
      .value("LOOK_UP", Stage::kLookUp)
      .value("ESTIMATE", Stage::kEstimate)
      .value("ASSEMBLE", Stage::kAssemble);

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
      .def(py::init<VocabularySize, unsigned>())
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
          [](Builder& builder, NumberedWords& words, std::uint64_t tokens) {
            return builder.make_plan(words, std::move(words.spellings), tokens);
          },
          WithoutGil())
      .def("load_plan", &Builder::load_plan, WithoutGil())
      .def("brief_workers", &Builder::brief_workers, WithoutGil())
      .def("shuffle_sources", [](const Builder& b) { return as_pairs(b.shuffle_sources()); })
      .def_property_readonly("rows", [](const Builder& b) { return b.job().workload.rows; })
      .def_property_readonly("shard_rows",
                             [](const Builder& b) { return b.job().workload.shard_rows; })
      .def_property_readonly("word_ids", [](const Builder& b) { return b.job().numbering.ids; })
      .def("waves", [](const Builder& b, Stage stage) { return as_pairs(b.waves(stage)); })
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
                             [](const Builder& b) {
                               return static_cast<double>(b.job().numbering.singletons) /
                                      static_cast<double>(b.job().workload.rows);
                             })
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
      .def("plan_image", &Builder::plan_image)
      .def("write_to", &Builder::write_to)
      .def("finish", &Builder::finish, WithoutGil());
  bind_held_out(module);
}

}  // namespace hashgram::bindings
