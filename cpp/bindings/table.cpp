// The calls that only our own layouts have: listing, counting, predicting, pruning and merging.
#include "table/table.hpp"

#include "bindings/batch.hpp"
#include "compact/convert.hpp"
#include "compact/scorer.hpp"
#include "import/importer.hpp"
#include "merge/merging.hpp"
#include "prune/pruning.hpp"
#include "query/counts.hpp"
#include "table/predictor.hpp"

namespace hashgram::bindings {
namespace {

// Returns a row of ids for each n-gram, and an array of their counts.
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
      .def(py::init([](const TableScorer& scorer) {
             return std::make_unique<Predictor>(scorer.table());
           }),
           py::keep_alive<1, 2>())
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

// Each part is given as the fields of MixturePart.
Pages merge(
    const std::vector<std::tuple<const TableScorer*, double, InputArray<WordId>, double>>& given,
    const std::vector<std::string>& words, unsigned threads) {
  WordList spellings;
  for (const std::string& word : words) spellings.add(word);
  std::vector<MixturePart> parts;
  for (const auto& [model, weight, ids, share] : given)
    parts.push_back({model, weight, view(ids), share});
  return without_gil([&] { return merge_mixture(parts, spellings, threads); });
}

}  // namespace

void bind_table(py::module_& module) {
  const py::class_<Slice> slice(module, "Slice");
  py::class_<TableScorer, Scorer>(module, "Table")
      .def(py::init([](const py::memoryview& image, bool transient) {
             return open_table(HeldBytes(image).bytes(), transient);
           }),
           "image"_a, "transient"_a = false, py::keep_alive<1, 2>())
      .def("slice_groups",
           [](const TableScorer& scorer, unsigned order) {
             return slice_groups(scorer.table(), order, Importer::kFeedSize);
           })
      .def("ngrams", list_group)
      .def("with_words",
           [](const TableScorer& scorer, const py::bytes& joined, const Allowance& allowance) {
             WordList words = WordList::from_lines(joined, scorer.word_map().size());
             return without_gil(
                 [&] { return respelled_table(scorer.table(), std::move(words), allowance); });
           })
      .def("bytes_read_by_a_slice",
           [](const TableScorer& scorer) { return bytes_read_by_a_slice(scorer.table()); })
      .def("look_up_counts",
           [](const TableScorer& scorer, const Scorer& words, const Batch& batch) {
             return to_numpy(without_gil(
                 [&] { return look_up_counts(scorer.table(), words.word_map(), batch.texts()); }));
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
          [](const TableScorer& scorer, const Allowance& allowance) {
            return compact::compress(scorer.table(), allowance);
          },
          WithoutGil());
  py::class_<compact::TrieScorer, Scorer>(module, "CompactTrie")
      .def(py::init([](const py::memoryview& image) {
             return std::make_unique<compact::TrieScorer>(HeldBytes(image).bytes());
           }),
           py::keep_alive<1, 2>());
  bind_predictor(module);
  module.def("merge_mixture", merge);
}

}  // namespace hashgram::bindings
