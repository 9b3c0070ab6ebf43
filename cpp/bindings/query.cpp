#include "bindings/batch.hpp"
#include "formats/scores.hpp"
#include "query/explain.hpp"

namespace hashgram::bindings {
namespace {

// A Batch, or a tuple of ids and offsets.
class Input {
 public:
  explicit Input(const py::object& source) {
    if (!py::isinstance<py::tuple>(source)) {
      sentences_ = Texts(source.cast<const Batch&>().sentences);
      return;
    }
    arrays_ = source.cast<Arrays>();
    sentences_ = EncodedView{view(arrays_->first), view(arrays_->second)};
  }
  const Sentences& operator*() const { return sentences_; }

 private:
  using Arrays = std::pair<InputArray<WordId>, InputArray<std::int64_t>>;
  std::optional<Arrays> arrays_;
  Sentences sentences_;
};

BatchOptions options_for(bool bos, bool eos, unsigned threads) {
  return {{.bos = bos, .eos = eos}, nfc(), threads};
}

py::tuple sentence_scores(const Scorer& scorer, const py::object& source, bool bos, bool eos,
                          unsigned threads) {
  const Input input(source);
  auto scores =
      without_gil([&] { return score_sentences(scorer, *input, options_for(bos, eos, threads)); });
  return py::make_tuple(to_numpy(std::move(scores.log10)), to_numpy(std::move(scores.tokens)),
                        to_numpy(std::move(scores.oovs)));
}

py::tuple token_scores(const Scorer& scorer, const py::object& source, bool bos, bool eos,
                       unsigned threads) {
  const Input input(source);
  auto scores =
      without_gil([&] { return score_tokens(scorer, *input, options_for(bos, eos, threads)); });
  return py::make_tuple(to_numpy(std::move(scores.log10)), to_numpy(std::move(scores.ngram_length)),
                        to_numpy(std::move(scores.ids)), to_numpy(std::move(scores.offsets)));
}

// The log10 probability of each row's last id after its others.
py::array_t<float> ngram_scores(const Scorer& scorer, const InputArray<WordId>& ngrams) {
  const auto length = static_cast<std::size_t>(ngrams.shape(1));
  return to_numpy(
      without_gil([&, ids = view(ngrams)] { return score_ngrams(scorer, ids, length); }));
}

py::tuple encode(const Scorer& scorer, const Batch& batch, unsigned threads) {
  auto encoded = without_gil(
      [&] { return encode_sentences(scorer.lexicon(), batch.sentences, {{}, nfc(), threads}); });
  return py::make_tuple(to_numpy(std::move(encoded.ids)), to_numpy(std::move(encoded.offsets)));
}

py::tuple framed(const Scorer& scorer, const Batch& batch, bool bos, bool eos) {
  auto [predicted, opened] = without_gil(
      [&] { return frame_sentences(scorer.lexicon(), batch.sentences, options_for(bos, eos, 1)); });
  return py::make_tuple(to_numpy(std::move(predicted.ids)), to_numpy(std::move(predicted.offsets)),
                        to_numpy(std::move(opened)));
}

// For each token: its text, the ids of its n-gram, its log10 and its backoff.
py::list explanations(const Scorer& scorer, const Batch& batch, bool bos, bool eos) {
  py::list steps;
  explain(scorer, batch.sentences, options_for(bos, eos, 1), [&](std::span<const Explanation> all) {
    for (const auto& [token, ngram, log10, backoff] : all)
      steps.append(
          py::make_tuple(to_str(token), std::vector(ngram.begin(), ngram.end()), log10, backoff));
  });
  return steps;
}

py::tuple words(const Scorer& scorer) {
  py::tuple all(scorer.lexicon().size());
  for (WordId id = 0; id < all.size(); ++id) all[id] = to_str(scorer.lexicon().spelling(id));
  return all;
}

std::optional<WordId> if_present(WordId id) {
  return id == kNoWord ? std::nullopt : std::optional(id);
}

}  // namespace

void bind_query(py::module_& module) {
  py::class_<Scorer>(module, "Scorer")
      .def_property_readonly("order", &Scorer::order)
      .def_property_readonly("ngram_counts", &Scorer::ngram_counts)
      .def_property_readonly("size", [](const Scorer& s) { return s.lexicon().size(); })
      .def_property_readonly(
          "start", [](const Scorer& s) { return if_present(s.lexicon().boundaries().start); })
      .def_property_readonly(
          "end", [](const Scorer& s) { return if_present(s.lexicon().boundaries().end); })
      .def("as_table", &Scorer::as_table, WithoutGil())
      .def("words", words)
      .def("word", [](const Scorer& s, WordId id) { return to_str(s.lexicon().spelling(id)); })
      .def("find_word",
           [](const Scorer& s, std::string_view word) { return s.lexicon().find_word(word); })
      .def("ngram_scores", ngram_scores)
      .def("score_every_word",
           [](const Scorer& scorer, const std::vector<WordId>& context) {
             return to_numpy(without_gil([&] { return scorer.score_every_word(context); }));
           })
      .def("encode", encode)
      .def("frame", framed)
      .def("explain", explanations)
      .def("explain_as_text",
           [](const Scorer& scorer, const Batch& batch) {
             return py::bytes(
                 without_gil([&] { return format_explanations(scorer, batch.sentences, nfc()); }));
           })
      .def("sentence_scores", sentence_scores)
      .def("token_scores", token_scores);
}

}  // namespace hashgram::bindings
