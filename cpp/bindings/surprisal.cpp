#include "query/surprisal.hpp"

#include "bindings/batch.hpp"
#include "query/mass.hpp"
#include "query/score_text.hpp"
#include "query/text_size.hpp"
#include "text/lines.hpp"

namespace hashgram::bindings {
namespace {

bool has_ids(const Batch& batch, std::size_t sentence) {
  return !batch.token_ids.empty() ||
         (batch.kind(sentence) == Batch::Kind::kSplit &&
          batch.texts()[sentence].find(Batch::kAfterId) != std::string_view::npos);
}

// Returns the characters and the words of each line, with one of each for its end. Returns None if
// there are token ids, whose text is not known.
py::object line_sizes(const Batch& lines) {
  Array<std::int64_t> characters(lines.size());
  Array<std::int64_t> words(lines.size());
  const bool known = without_gil([&] {
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (has_ids(lines, i)) return false;
      const std::string_view text = lines.texts()[i];
      const auto line =
          without_line_marks(lines.kind(i) == Batch::Kind::kSplit ? trim(text) : text);
      characters[i] = character_count(line) + 1;
      words[i] = word_count(line) + 1;
    }
    return true;
  });
  if (!known) return py::none();
  return py::make_tuple(to_numpy(std::move(characters)), to_numpy(std::move(words)));
}

// Makes a text of each list of words, so that it is tokenized. A list that has ids stays as it is.
py::object lists_as_texts(const py::object& self) {
  const auto& source = self.cast<const Batch&>();
  if (!source.token_ids.empty()) return self;
  Batch batch;
  batch.owners.push_back(self);
  for (std::size_t i = 0; i < source.size(); ++i) {
    const std::string_view text = source.texts()[i];
    if (source.kind(i) == Batch::Kind::kSplit && !has_ids(source, i))
      batch.add(trim(text), Batch::Kind::kText);
    else
      batch.add(text, source.kind(i));
  }
  return py::cast(std::move(batch));
}

// `texts` is `given` after lists_as_texts(), and with its ids spelled.
std::unique_ptr<WrittenWords> find_written_words(const Batch& texts, const Batch& given,
                                                 bool by_line, bool joins_lines) {
  const ReleasedGil released;
  auto written = std::make_unique<WrittenWords>();
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (given.kind(i) == Batch::Kind::kText) {
      written->add_text(texts.texts()[i], by_line, joins_lines);
    } else if (given.kind(i) == Batch::Kind::kSplit && !(by_line && texts.texts()[i].empty())) {
      written->add_list(texts.texts()[i], texts.kind(i) == Batch::Kind::kSplit);
    }
  }
  written->number();
  return written;
}

py::array_t<double> masses_of(const Scorer& scorer, const Predictor* predictor, const Batch& tokens,
                              bool bos, bool eos, const InputArray<std::int64_t>& places,
                              const InputArray<double>& weights) {
  return to_numpy(without_gil([&] {
    const Framed text =
        frame_sentences(scorer.word_map(), tokens.sentences(), {{.bos = bos, .eos = eos}});
    return probability_masses(scorer, predictor, text, view(places), view(weights));
  }));
}

py::list distinct_words(const WrittenWords& written) {
  const WordList& words = written.distinct.words();
  const py::list list(words.size());
  for (WordId id = 0; id < words.size(); ++id) list[id] = to_str(trim(words[id]));
  return list;
}

Batch trials_of(const WrittenWords& written) {
  Batch batch;
  written.trials([&](std::string_view text) {
    batch.text().append(text);
    batch.add_written(Batch::Kind::kText);
  });
  batch.seal();
  return batch;
}

py::tuple surprisal_of(WrittenWords& written, const Batch* trials, std::vector<std::string> blanks,
                       const Batch& tokens, const InputArray<double>& log10,
                       const InputArray<WordId>& ids, const InputArray<std::int64_t>& offsets,
                       bool closes, bool eos) {
  SurprisalRows rows = without_gil([&] {
    return surprisal_rows(written,
                          {trials != nullptr ? trials->texts() : Texts{}, std::move(blanks)},
                          {tokens.texts(), view(log10), view(ids), view(offsets), closes}, eos);
  });
  return py::make_tuple(to_numpy(std::move(rows.sentence)), to_numpy(std::move(rows.word)),
                        to_numpy(std::move(rows.start)), to_numpy(std::move(rows.end)),
                        to_numpy(std::move(rows.bits)), to_numpy(std::move(rows.oov)));
}

// Each column is an array, and the labels that its integers stand for, if they do.
py::bytes csv_of(const std::vector<std::pair<py::array, py::tuple>>& given) {
  std::vector<py::object> converted;
  std::vector<CsvColumn> columns;
  for (const auto& [values, labels] : given) {
    CsvColumn& column = columns.emplace_back();
    const auto take = [&](const auto& array) {
      column.values = view(array);
      converted.push_back(array);
    };
    values.dtype().kind() == 'f' ? take(InputArray<double>(values))
                                 : take(InputArray<std::int64_t>(values));
    for (const py::handle label : labels) column.labels.push_back(utf8(label.ptr()));
  }
  const auto rows = static_cast<std::size_t>(given.at(0).first.size());
  const Array<char> text = without_gil([&] { return format_csv(columns, rows); });
  return {text.data(), text.size()};
}

}  // namespace

void bind_surprisal(py::module_& module) {
  py::class_<WrittenWords>(module, "WrittenWords")
      .def(py::init(&find_written_words), py::keep_alive<1, 2>())
      .def("distinct", distinct_words)
      .def("came_as_tokens", [](const WrittenWords& w) { return to_numpy(w.came_as_tokens); })
      .def("trials", trials_of)
      .def("surprisal", surprisal_of);
  module.def("line_sizes", line_sizes);
  module.def("lists_as_texts", lists_as_texts);
  module.def("probability_masses", masses_of);
  module.def("format_csv", csv_of);
}

}  // namespace hashgram::bindings
