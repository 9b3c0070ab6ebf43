#include "bindings/batch.hpp"
#include "model/relabel.hpp"
#include "platform/allowance.hpp"
#include "query/explain.hpp"
#include "query/score_text.hpp"

namespace hashgram::bindings {
namespace {

// Accepts either a Batch or a tuple of ids and offsets.
class Input {
 public:
  explicit Input(const py::object& source) {
    if (!py::isinstance<py::tuple>(source)) {
      sentences_ = source.cast<const Batch&>().sentences();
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
  return {{.bos = bos, .eos = eos}, threads};
}

py::tuple sentence_scores(const Scorer& scorer, const py::object& source, bool bos, bool eos,
                          unsigned threads, float unknown_ceiling) {
  const Input input(source);
  const BatchOptions options{{.bos = bos, .eos = eos}, threads, unknown_ceiling};
  auto scores = without_gil([&] { return score_sentences(scorer, *input, options); });
  return py::make_tuple(to_numpy(std::move(scores.log10)), to_numpy(std::move(scores.tokens)),
                        to_numpy(std::move(scores.oovs)));
}

// A line for each sentence's score, and the numbers of tokens and of unknown tokens in all.
py::tuple scores_as_text(const Scorer& scorer, const Batch& batch, unsigned threads) {
  std::int64_t tokens = 0, oovs = 0;
  const Array<char> text = without_gil([&] {
    const auto scores = score_sentences(scorer, batch.sentences(), {{}, threads});
    for (const auto count : scores.tokens) tokens += count;
    for (const auto count : scores.oovs) oovs += count;
    return format_lines(scores.log10);
  });
  return py::make_tuple(py::bytes(text.data(), text.size()), tokens, oovs);
}

py::tuple token_scores(const Scorer& scorer, const py::object& source, bool bos, bool eos,
                       unsigned threads) {
  const Input input(source);
  auto scores =
      without_gil([&] { return score_tokens(scorer, *input, options_for(bos, eos, threads)); });
  return py::make_tuple(to_numpy(std::move(scores.log10)), to_numpy(std::move(scores.ngram_length)),
                        to_numpy(std::move(scores.ids)), to_numpy(std::move(scores.offsets)));
}

py::tuple encode(const Scorer& scorer, const Batch& batch, unsigned threads) {
  auto encoded = without_gil(
      [&] { return encode_sentences(scorer.word_map(), batch.sentences(), {{}, threads}); });
  return py::make_tuple(to_numpy(std::move(encoded.ids)), to_numpy(std::move(encoded.offsets)));
}

py::tuple framed(const Scorer& scorer, const Batch& batch, bool bos, bool eos) {
  auto [predicted, opened] = without_gil([&] {
    return frame_sentences(scorer.word_map(), batch.sentences(), options_for(bos, eos, 1));
  });
  return py::make_tuple(to_numpy(std::move(predicted.ids)), to_numpy(std::move(predicted.offsets)),
                        to_numpy(std::move(opened)));
}

// Returns a tuple for each token, with its text, the ids of its n-gram, its log10 and its backoff.
py::list explanations(const Scorer& scorer, const Batch& batch, bool bos, bool eos) {
  py::list steps;
  explain(scorer, batch.texts(), options_for(bos, eos, 1), [&](std::span<const Explanation> all) {
    for (const auto& [token, ngram, log10, backoff] : all)
      steps.append(
          py::make_tuple(to_str(token), std::vector(ngram.begin(), ngram.end()), log10, backoff));
  });
  return steps;
}

py::tuple words(const Scorer& scorer) {
  py::tuple all(scorer.word_map().size());
  for (WordId id = 0; id < all.size(); ++id) all[id] = to_str(scorer.word_map().spelling(id));
  return all;
}

// Returns the bytes of all words, each followed by a line feed.
py::bytes joined_words(const Scorer& scorer) {
  const WordMap& word_map = scorer.word_map();
  std::string text;
  for (WordId id = 0; id < word_map.size(); ++id)
    text.append(word_map.spelling(id)).push_back('\n');
  return text;
}

std::unique_ptr<Scorer> normalizing(const Scorer& scorer, py::handle normalizer, bool index) {
  return with_normalizer(scorer, as_normalizer(normalizer), index);
}

// `joined` has a new spelling for each word, in the form that joined_words() gives.
std::unique_ptr<Scorer> respelled(const Scorer& scorer, const py::bytes& joined) {
  return with_spellings(scorer, WordList::from_lines(joined, scorer.word_map().size()));
}

std::optional<WordId> if_present(WordId id) {
  return id == kNoWord ? std::nullopt : std::optional(id);
}

}  // namespace

void bind_query(py::module_& module) {
  py::class_<Scorer>(module, "Scorer")
      .def_property_readonly("order", &Scorer::order)
      .def_property_readonly("ngram_counts", &Scorer::ngram_counts)
      .def_property_readonly("size", [](const Scorer& s) { return s.word_map().size(); })
      .def_property_readonly(
          "start", [](const Scorer& s) { return if_present(s.word_map().boundaries().start); })
      .def_property_readonly(
          "end", [](const Scorer& s) { return if_present(s.word_map().boundaries().end); })
      .def("as_table", &Scorer::as_table, WithoutGil())
      .def("words", words)
      .def("word", [](const Scorer& s, WordId id) { return to_str(s.word_map().spelling(id)); })
      .def("find_word",
           [](const Scorer& s, std::string_view word) { return s.word_map().find_word(word); })
      .def("joined_words", joined_words)
      .def("normalizing", normalizing, py::keep_alive<0, 1>(), py::keep_alive<0, 2>())
      .def("respelled", respelled, py::keep_alive<0, 1>())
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
                 without_gil([&] { return format_explanations(scorer, batch.texts()); }));
           })
      .def("scores_as_text", scores_as_text)
      .def("sentence_scores", sentence_scores)
      .def("token_scores", token_scores);
}

}  // namespace hashgram::bindings
