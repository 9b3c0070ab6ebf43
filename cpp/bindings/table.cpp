// What only our own layouts can do: list, count, predict and be reshaped.
#include "table/table.hpp"

#include "bindings/batch.hpp"
#include "build/importer.hpp"
#include "compact/convert.hpp"
#include "compact/scorer.hpp"
#include "query/counts.hpp"
#include "query/predictor.hpp"
#include "reshape/pruning.hpp"

namespace hashgram::bindings {
namespace {

std::span<const WordId> checked_ids(const InputArray<WordId>& ids, WordId words) {
  if (std::ranges::any_of(view(ids), [&](WordId id) { return id >= words; }))
    throw py::value_error("an id is out of range");
  return view(ids);
}

// One row of ids for each n-gram, and its values as a count.
py::tuple list_group(const TableScorer& scorer, const std::vector<Slice>& slices) {
  NgramList list;
  Array<WordId> words;
  Array<std::uint64_t> values;
  without_gil([&] {
    for (const Slice slice : slices) {
      list_ngrams(scorer.table(), slice, list);
      words.append(list.words.begin(), list.words.end());
      std::ranges::transform(list.values, std::back_inserter(values), as_count);
    }
  });
  return py::make_tuple(to_numpy(std::move(words)).attr("reshape")(-1, list.order),
                        to_numpy(std::move(values)));
}

void bind_predictor(py::module_& module) {
  py::class_<Predictor>(module, "Predictor")
      .def(py::init<const TableScorer&>(), py::keep_alive<1, 2>())
      .def("prepare", &Predictor::prepare, WithoutGil())
      .def(
          "best",
          [](const Predictor& predictor, const std::vector<WordId>& context, std::size_t k) {
            py::list best;
            for (const auto [word, log10] : without_gil([&] { return predictor.best(context, k); }))
              best.append(py::make_tuple(word, log10));
            return best;
          })
      .def("all", [](const Predictor& predictor, const std::vector<WordId>& context) {
        return to_numpy(without_gil([&] { return predictor.all(context); }));
      });
}

void bind_importer(py::module_& module) {
  py::class_<Importer>(module, "Importer")
      .def(py::init([](unsigned order, const std::vector<std::string>& words,
                       const InputArray<float>& log10, std::uint64_t expected,
                       bool closes_sentences) {
        if (words.size() != view(log10).size())
          throw py::value_error("expected a probability for each word");
        WordList spellings;
        Array<Values> unigrams;
        for (const std::string& word : words)
          unigrams.push_back({view(log10)[spellings.add(word)], 0});
        return std::make_unique<Importer>(order, std::move(spellings), std::move(unigrams),
                                          expected, closes_sentences);
      }))
      .def("add",
           [](Importer& importer, std::uint64_t sender, const InputArray<WordId>& ngrams,
              const InputArray<float>& log10) {
             const auto ids = checked_ids(ngrams, importer.vocabulary().size());
             const auto order = static_cast<std::size_t>(ngrams.shape(1));
             const auto values = view(log10);
             if (ids.size() != order * values.size())
               throw py::value_error("expected a probability for each n-gram");
             const py::gil_scoped_release released;
             Importer::Feed feed(importer, sender, order);
             for (std::size_t i = 0; i < values.size(); ++i)
               feed.add(ids.subspan(i * order, order), {values[i], 0});
             feed.close();
           })
      .def(
          "finish_normalised",
          [](Importer& importer, unsigned threads) {
            return renormalise(Table(importer.finish(threads).image.bytes()), threads);
          },
          WithoutGil());
}

}  // namespace

void bind_table(py::module_& module) {
  const py::class_<Slice> slice(module, "Slice");
  py::class_<TableScorer, Scorer>(module, "Table")
      .def(py::init([](const py::memoryview& image, bool transient) {
             return std::make_unique<TableScorer>(HeldBytes(image).bytes(), transient);
           }),
           "image"_a, "transient"_a = false, py::keep_alive<1, 2>())
      .def("slice_groups",
           [](const TableScorer& scorer, unsigned order) {
             return slice_groups(scorer.table(), order, Importer::kFeedSize);
           })
      .def("ngrams", list_group)
      .def("look_up_counts",
           [](const TableScorer& scorer, const Batch& batch) {
             return to_numpy(without_gil(
                 [&] { return look_up_counts(scorer.table(), batch.sentences, nfc()); }));
           })
      .def(
          "prune",
          [](const TableScorer& scorer, double threshold, std::uint64_t max_ngrams,
             unsigned threads) {
            return prune_by_entropy(scorer.table(), threshold, max_ngrams, threads);
          },
          WithoutGil())
      .def(
          "compress",
          [](const TableScorer& scorer, unsigned threads) {
            return compact::compress(scorer.table(), threads);
          },
          WithoutGil());
  py::class_<compact::TrieScorer, Scorer>(module, "CompactTrie")
      .def(py::init([](const py::memoryview& image) {
             return std::make_unique<compact::TrieScorer>(HeldBytes(image).bytes());
           }),
           py::keep_alive<1, 2>());
  bind_predictor(module);
  bind_importer(module);
}

}  // namespace hashgram::bindings
