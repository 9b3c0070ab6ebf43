// The calls of kenlm.Model that score. hashgram/kenlm.py adds the rest in a subclass.
#include <array>

#include "bindings/kenlm_state.hpp"
#include "query/batch.hpp"

namespace hashgram::bindings {
namespace {

std::pair<std::string_view, Framing> sentence_of(const Call& call) {
  const auto [sentence, bos, eos] = call.bind<3>({"sentence", "bos", "eos"}, 1);
  return {text_of(sentence),
          {.bos = true_by_default(bos), .eos = true_by_default(eos), .literal_markers = true}};
}

py::object kenlm_score(PyObject* self, const Call& call) {
  const auto [text, framing] = sentence_of(call);
  return py::float_(score_sentence(scorer_of(self), text, framing).log10);
}

py::object full_scores(PyObject* self, const Call& call) {
  const Scorer& scorer = scorer_of(self);
  const auto [text, framing] = sentence_of(call);
  const bool closed = framing.eos && scorer.word_map().boundaries().end != kNoWord;
  py::list entries;
  visit_sentence(scorer, text, framing, [&](std::span<const Token> tokens, const Matches& matches) {
    entries = py::list(tokens.size() - 1);
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      const bool oov = tokens[i] == kUnknown && !(closed && i + 1 == tokens.size());
      py::tuple entry(3);
      PyTuple_SET_ITEM(entry.ptr(), 0, py::float_(matches.log10[i]).release().ptr());
      PyTuple_SET_ITEM(entry.ptr(), 1, PyLong_FromLong(matches.length[i]));
      PyTuple_SET_ITEM(entry.ptr(), 2, py::bool_(oov).release().ptr());
      PyObject_GC_UnTrack(entry.ptr());  // it holds only numbers
      PyList_SET_ITEM(entries.ptr(), i - 1, entry.release().ptr());
    }
  });
  return py::iter(entries);
}

std::pair<Step, WordId> take_step(const Scorer& scorer, const Call& call) {
  const auto [in, word, out] = call.bind<3>({"in_state", "word", "out_state"}, 3);
  const WordId id = scorer.word_map().find_word(text_of(word));
  return {scorer.step(state_of(in), id, state_of(out)), id};
}

py::object base_score(PyObject* self, const Call& call) {
  return py::float_(take_step(scorer_of(self), call).first.log10);
}

py::object full_step(PyObject* self, const Call& call) {
  const auto [step, id] = take_step(scorer_of(self), call);
  return py::make_tuple(step.log10, step.length, id == kUnknown);
}

py::object begin_sentence(PyObject* self, const Call& call) {
  state_of(call.bind<1>({"state"}, 1)[0]) = scorer_of(self).sentence_start();
  return py::none();
}

py::object null_context(PyObject* /*self*/, const Call& call) {
  state_of(call.bind<1>({"state"}, 1)[0]).length = 0;
  return py::none();
}

py::object step_batch(PyObject* self, const Call& call) {
  const Scorer& scorer = scorer_of(self);
  const auto [given_states, given_words] = call.bind<2>({"states", "words"}, 2);
  if (PyUnicode_Check(given_words) || PyBytes_Check(given_words))
    throw py::type_error("expected a word for each state, not one string");
  const py::tuple states(py::reinterpret_borrow<py::object>(given_states));
  const py::tuple words(py::reinterpret_borrow<py::object>(given_words));
  if (states.size() != words.size()) throw py::value_error("expected a word for each state");
  const py::list results(states.size());
  std::vector<const State*> in;
  std::vector<State*> out;
  std::vector<WordId> ids;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(states.ptr()); ++i) {
    in.push_back(&state_of(PyTuple_GET_ITEM(states.ptr(), i)));
    ids.push_back(scorer.word_map().find_word(text_of(PyTuple_GET_ITEM(words.ptr(), i))));
    PyObject* fresh = PyType_GenericAlloc(state_type(), 0);
    if (fresh == nullptr) throw py::error_already_set();
    PyList_SET_ITEM(results.ptr(), i, fresh);
    out.push_back(&state_of(fresh));
  }
  Array<float> log10(ids.size());
  scorer.step_all(in, ids, out, log10);
  return py::make_tuple(to_numpy(std::move(log10)).attr("astype")("float64"), results);
}

int kenlm_contains(PyObject* self, PyObject* word) {
  return guarded(
      [&] {
        return static_cast<int>(scorer_of(self).word_map().find_word(text_of(word)) != kUnknown);
      },
      -1);
}

}  // namespace

void bind_kenlm(py::module_& module) {
  bind_kenlm_state(module);
  static std::array methods{
      fast_method<kenlm_score>(
          "score",
          "score($self, sentence, bos=True, eos=True)\n--\n\nThe log10 probability of a sentence."),
      fast_method<full_scores>("full_scores",
                               "full_scores($self, sentence, bos=True, eos=True)\n--\n\n(log10, "
                               "n-gram length, unknown) for each token."),
      fast_method<base_score>("BaseScore",
                              "BaseScore($self, in_state, word, out_state)\n--\n\nThe log10 "
                              "probability of one word; writes the state after it."),
      fast_method<begin_sentence>(
          "BeginSentenceWrite",
          "BeginSentenceWrite($self, state)\n--\n\nMakes the state that of a sentence's start."),
      fast_method<null_context>("NullContextWrite",
                                "NullContextWrite($self, state)\n--\n\nEmpties the state."),
      fast_method<step_batch>("step_batch",
                              "step_batch($self, states, words)\n--\n\nBaseScore for many pairs: "
                              "an array of scores, and a list of new states."),
      fast_method<full_step>("_full_step", nullptr),
      attach_method(),
      PyMethodDef{}};
  module.attr("KenlmModel") =
      make_model_type("hashgram._core.KenlmModel", methods.data(), kenlm_contains);
}

}  // namespace hashgram::bindings
