// Counts as sources of a build, n-grams as lines of text, and restricting a model.
#include "bindings/batch.hpp"
#include "prune/restriction.hpp"
#include "query/ngram_lines.hpp"
#include "table/scorer.hpp"
#include "train/count_text.hpp"

namespace hashgram::bindings {

void bind_ngrams(py::module_& module) {
  module.attr("MAX_TOKENS") = kMaxTokens;
  py::class_<CountSource>(module, "CountSource")
      .def_property_readonly("word_lists", &CountSource::word_lists);
  py::class_<TableCounts, CountSource>(module, "TableCounts")
      .def(py::init([](const TableScorer& scorer, std::uint64_t weight) {
             return std::make_unique<TableCounts>(scorer.table(), weight);
           }),
           py::keep_alive<1, 2>());

  py::class_<OrderSummary>(module, "OrderSummary")
      .def_readonly("ngrams", &OrderSummary::ngrams)
      .def_readonly("total", &OrderSummary::total)
      .def_readonly("starting", &OrderSummary::starting)
      .def_readonly("ending", &OrderSummary::ending);
  py::class_<CountText, CountSource>(module, "CountText")
      .def(py::init<std::shared_ptr<Store>, unsigned, std::uint64_t, std::size_t>())
      .def(
          "add",
          [](CountText& text, std::uint64_t block, const Batch& lines, std::uint64_t first_line) {
            text.add(block, lines.texts(), first_line);
          },
          WithoutGil())
      .def_property_readonly("summary", &CountText::summary, py::return_value_policy::copy)
      .def("finish", &CountText::finish, WithoutGil());

  py::class_<NgramLines>(module, "NgramLines")
      .def(py::init([](const TableScorer& scorer, unsigned first_order, unsigned last_order) {
             return NgramLines(scorer.table(), first_order, last_order);
           }),
           py::keep_alive<1, 2>())
      .def("__len__", &NgramLines::parts)
      .def("format", [](const NgramLines& lines, std::size_t part) {
        return py::memoryview(to_numpy(without_gil([&] { return lines.format(part); })));
      });

  module.def("restrict_table", [](const TableScorer& scorer, const InputArray<std::uint8_t>& kept,
                                  unsigned order, unsigned threads) {
    return without_gil([&] { return restrict_table(scorer.table(), view(kept), order, threads); });
  });
}

}  // namespace hashgram::bindings
