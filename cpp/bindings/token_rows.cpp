// Whole distributions, and draws from them.
#include "query/token_rows.hpp"

#include "bindings/decoding.hpp"
#include "platform/parallel.hpp"
#include "query/sampling.hpp"
#include "table/scorer.hpp"

namespace hashgram::bindings {
namespace {

using OutputRows = py::array_t<float, py::array::c_style>;

TokenRows make_token_rows(const InputArray<WordId>& words, WordId vocabulary_size,
                          std::optional<WordId> start, std::optional<WordId> end,
                          std::optional<std::uint32_t> end_column, bool normalised,
                          const TableScorer* table) {
  const auto unigrams = table == nullptr ? std::span<const Values>() : table->table().unigrams();
  if (table != nullptr && unigrams.size() < vocabulary_size)
    throw py::value_error("the table has too few words");
  return {view(words),
          vocabulary_size,
          {.start = start.value_or(kNoWord), .end = end.value_or(kNoWord)},
          end_column.value_or(TokenRows::kNoColumn),
          normalised,
          unigrams};
}

float* rows_in(OutputRows& out, const TokenRows& rows, std::size_t count) {
  if (static_cast<std::size_t>(out.size()) != count * rows.columns())
    throw py::value_error("the output has the wrong size");
  return out.mutable_data();
}

void write_contexts(const TokenRows& rows, const Scorer& scorer, const Predictor* predictor,
                    const std::vector<std::vector<WordId>>& contexts, OutputRows out,
                    unsigned threads) {
  const WordId size = rows.vocabulary_size();
  const auto is_valid = [&](const auto& context) {
    return std::ranges::all_of(context, [&](WordId word) { return word < size; });
  };
  if (scorer.word_map().size() != size || !std::ranges::all_of(contexts, is_valid))
    throw py::value_error("a word's id is out of range");
  float* first = rows_in(out, rows, contexts.size());
  // Starting a thread takes as long as writing a few rows does.
  const std::size_t run = predictor == nullptr ? 1 : 1 + (1 << 19) / (rows.columns() + 1024);
  const bool streams = out.nbytes() > 4 << 20;  // more than the cache would keep
  without_gil([&] {
    parallel_runs(contexts.size(), run, threads, [&](std::size_t begin, std::size_t end, unsigned) {
      for (std::size_t i = begin; i < end; ++i)
        rows.write(scorer, predictor, contexts[i], streams, first + i * rows.columns());
    });
  });
}

}  // namespace

void bind_token_rows(py::module_& module) {
  py::class_<TokenRows>(module, "TokenRows")
      .def(py::init(&make_token_rows))
      .def("prepare", &TokenRows::prepare, WithoutGil())
      .def("write_contexts", write_contexts)
      .def("write_scores", [](const TokenRows& rows, const InputArray<float>& log10,
                              OutputRows out) { rows.write(view(log10), rows_in(out, rows, 1)); });
  module.def(
      "draw", [](const InputArray<float>& row, double temperature, std::optional<std::size_t> top_k,
                 std::optional<double> top_p, double uniform) {
        if (top_k == 0U) throw py::value_error("top_k must be at least 1");
        const auto values = view(row);
        return without_gil([&] { return draw(values, {temperature, top_k, top_p}, uniform); });
      });
}

}  // namespace hashgram::bindings
