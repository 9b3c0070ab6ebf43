// The calls of kenlm.Model that score. hashgram/kenlm.py adds the rest in a subclass.
#include <array>

#include "bindings/kenlm_state.hpp"
#include "query/batch.hpp"

namespace hashgram::bindings {
namespace {

struct ModelObject {
  PyObject base;
  PyObject* owner;
  const Scorer* scorer;
};

const Scorer& scorer_of(PyObject* self) {
  const Scorer* scorer = reinterpret_cast<ModelObject*>(self)->scorer;
  if (scorer == nullptr) throw py::value_error("the model was not initialised");
  return *scorer;
}

struct Call {
  PyObject* const* values;
  Py_ssize_t positional;
  PyObject* keywords;

  // The arguments in the order of `names`; null for those left out, of all but the first
  // `required`.
  template <std::size_t N>
  std::array<PyObject*, N> bind(const std::array<const char*, N>& names,
                                std::size_t required) const {
    if (positional > static_cast<Py_ssize_t>(N)) throw py::type_error("too many arguments");
    std::array<PyObject*, N> bound{};
    std::copy_n(values, positional, bound.begin());
    for (Py_ssize_t k = 0; keywords != nullptr && k < PyTuple_GET_SIZE(keywords); ++k) {
      const std::string_view keyword = utf8(PyTuple_GET_ITEM(keywords, k));
      const auto index =
          static_cast<std::size_t>(std::ranges::find(names, keyword) - names.begin());
      if (index == N || bound[index] != nullptr)
        throw py::type_error("unexpected argument '" + std::string(keyword) + "'");
      bound[index] = values[positional + k];
    }
    for (std::size_t i = 0; i < required; ++i) {
      if (bound[i] == nullptr)
        throw py::type_error(std::string("missing argument '") + names[i] + "'");
    }
    return bound;
  }
};

std::string_view text_of(PyObject* text) {
  if (PyUnicode_Check(text)) return utf8(text);
  if (PyBytes_Check(text))
    return {PyBytes_AS_STRING(text), static_cast<std::size_t>(PyBytes_GET_SIZE(text))};
  throw py::type_error(std::string("expected str or bytes, not ") + Py_TYPE(text)->tp_name);
}

std::pair<std::string_view, Framing> sentence_of(const Call& call) {
  const auto [sentence, bos, eos] = call.bind<3>({"sentence", "bos", "eos"}, 1);
  const auto flag = [](PyObject* value) {
    return value == nullptr ||
           static_cast<bool>(py::bool_(py::reinterpret_borrow<py::object>(value)));
  };
  return {text_of(sentence), {.bos = flag(bos), .eos = flag(eos), .literal_markers = true}};
}

py::object score(const Scorer& scorer, const Call& call) {
  const auto [text, framing] = sentence_of(call);
  return py::float_(score_sentence(scorer, text, framing, {}));
}

py::object full_scores(const Scorer& scorer, const Call& call) {
  const auto [text, framing] = sentence_of(call);
  const bool closed = framing.eos && scorer.lexicon().boundaries().end != kNoWord;
  py::list entries;
  visit_sentence(scorer, text, framing, {},
                 [&](std::span<const Token> tokens, const Matches& matches) {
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
  const WordId id = scorer.lexicon().find_word(text_of(word));
  return {scorer.step(state_of(in), id, state_of(out)), id};
}

py::object base_score(const Scorer& scorer, const Call& call) {
  return py::float_(take_step(scorer, call).first.log10);
}

py::object full_step(const Scorer& scorer, const Call& call) {
  const auto [step, id] = take_step(scorer, call);
  return py::make_tuple(step.log10, step.length, id == kUnknown);
}

py::object begin_sentence(const Scorer& scorer, const Call& call) {
  state_of(call.bind<1>({"state"}, 1)[0]) = scorer.sentence_start();
  return py::none();
}

py::object null_context(const Scorer& /*scorer*/, const Call& call) {
  state_of(call.bind<1>({"state"}, 1)[0]).length = 0;
  return py::none();
}

py::object step_batch(const Scorer& scorer, const Call& call) {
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
    ids.push_back(scorer.lexicon().find_word(text_of(PyTuple_GET_ITEM(words.ptr(), i))));
    PyObject* fresh = PyType_GenericAlloc(state_type(), 0);
    if (fresh == nullptr) throw py::error_already_set();
    PyList_SET_ITEM(results.ptr(), i, fresh);
    out.push_back(&state_of(fresh));
  }
  Array<float> log10(ids.size());
  scorer.step_all(in, ids, out, log10);
  return py::make_tuple(to_numpy(std::move(log10)).attr("astype")("float64"), results);
}

py::object attach(PyObject* self, PyObject* scorer) {
  auto& model = *reinterpret_cast<ModelObject*>(self);
  if (model.scorer != nullptr) throw py::value_error("the model is already initialised");
  model.scorer = &py::handle(scorer).cast<const Scorer&>();
  model.owner = py::handle(scorer).inc_ref().ptr();
  return py::none();
}

template <py::object (*Body)(const Scorer&, const Call&)>
PyMethodDef fast_method(const char* name, const char* doc) noexcept {
  const auto entry =
      +[](PyObject* self, PyObject* const* values, Py_ssize_t positional, PyObject* keywords) {
        return guarded(
            [&] { return Body(scorer_of(self), {values, positional, keywords}).release().ptr(); });
      };
  return method(name, entry, METH_FASTCALL | METH_KEYWORDS, doc);
}

int contains(PyObject* self, PyObject* word) {
  return guarded(
      [&] {
        return static_cast<int>(scorer_of(self).lexicon().find_word(text_of(word)) != kUnknown);
      },
      -1);
}

void deallocate(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Py_XDECREF(reinterpret_cast<ModelObject*>(self)->owner);
  type->tp_free(self);
  Py_DECREF(type);
}

}  // namespace

void bind_kenlm(py::module_& module) {
  bind_kenlm_state(module);
  static std::array methods{
      fast_method<score>(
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
      method(
          "_attach",
          +[](PyObject* self, PyObject* scorer) {
            return guarded([&] { return attach(self, scorer).release().ptr(); });
          },
          METH_O, nullptr),
      PyMethodDef{}};
  std::array slots{slot(Py_tp_new, PyType_GenericNew), slot(Py_tp_dealloc, deallocate),
                   slot(Py_sq_contains, contains), PyType_Slot{Py_tp_methods, methods.data()},
                   PyType_Slot{}};
  PyType_Spec spec{"hashgram._core.KenlmModel", sizeof(ModelObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data()};
  const auto type = py::reinterpret_steal<py::object>(PyType_FromSpec(&spec));
  if (!type) throw py::error_already_set();
  module.attr("KenlmModel") = type;
}

}  // namespace hashgram::bindings
