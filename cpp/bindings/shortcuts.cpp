// A base class of hashgram.Model. It answers the small calls without a Python frame when the text
// is a short str, and passes every other case on to the next base class.
#include <cmath>

#include "bindings/fast_calls.hpp"
#include "query/batch.hpp"

namespace hashgram::bindings {
namespace {

constexpr Py_ssize_t kLongestText = 4096;  // above this, it pays to release the GIL

PyObject* shortcuts_type = nullptr;

std::optional<std::string_view> short_text(PyObject* text) {
  if (!PyUnicode_Check(text) || PyUnicode_GET_LENGTH(text) > kLongestText) return std::nullopt;
  Py_ssize_t size = 0;
  if (const char* bytes = PyUnicode_AsUTF8AndSize(text, &size))
    return std::string_view(bytes, size);
  PyErr_Clear();  // the general call has a better message
  return std::nullopt;
}

// Works like short_text(), but only for a model without a tokenizer.
std::optional<std::string_view> plain_text(PyObject* self, PyObject* text) {
  return reinterpret_cast<ModelObject*>(self)->split == Py_None ? short_text(text) : std::nullopt;
}

std::optional<SentenceScore> score_short(PyObject* self, PyObject* sentence,
                                         const Framing& framing) {
  const auto text = short_text(sentence);
  if (!text) return std::nullopt;
  const Scorer& scorer = scorer_of(self);
  const ModelObject& model = *reinterpret_cast<ModelObject*>(self);
  if (model.splitter != nullptr) {
    std::string tokens;
    (*model.splitter)(*text, tokens);
    return score_sentence(scorer, tokens, framing);
  }
  const py::handle split = model.split;
  if (split.is_none()) return score_sentence(scorer, *text, framing);
  return score_sentence(scorer, text_of(call_python(split, sentence).ptr()), framing);
}

py::object pass_on(PyObject* self, const char* name, const Call& call) {
  const py::handle super(reinterpret_cast<PyObject*>(&PySuper_Type));
  const py::object next = super(py::handle(shortcuts_type), py::handle(self)).attr(name);
  PyObject* result = sleeping_at_exit(
      [&] { return PyObject_Vectorcall(next.ptr(), call.values, call.positional, call.keywords); });
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

py::object score(PyObject* self, const Call& call) {
  const auto [sentence, bos, eos] = call.bind<3>({"sentence", "bos", "eos"}, 1);
  const Framing framing{.bos = true_by_default(bos), .eos = true_by_default(eos)};
  const auto scored = score_short(self, sentence, framing);
  return scored ? py::float_(scored->log10) : pass_on(self, "score", call);
}

py::object perplexity(PyObject* self, const Call& call) {
  const auto scored = score_short(self, call.bind<1>({"sentence"}, 1)[0], {});
  if (!scored) return pass_on(self, "perplexity", call);
  return py::float_(std::pow(10.0, -scored->log10 / static_cast<double>(scored->tokens)));
}

py::object prob(PyObject* self, const Call& call) {
  const auto [given_word, given_context] = call.bind<2>({"word", "context"}, 1);
  const auto word = plain_text(self, given_word);
  const auto context = given_context == nullptr ? "" : plain_text(self, given_context);
  const auto is_plain = [](std::string_view text) { return text.find("s>") == text.npos; };
  if (!word || !context || word->empty() || std::ranges::any_of(*word, is_whitespace) ||
      !is_plain(*word) || !is_plain(context->substr(context->starts_with("<s> ") ? 4 : 0)))
    return pass_on(self, "prob", call);
  double log10 = 0;
  visit_sentence(scorer_of(self), std::string(*context).append(" ").append(*word),
                 {.bos = false, .eos = false},
                 [&](std::span<const Token> tokens, const Matches& matches) {
                   log10 = matches.log10[tokens.size() - 1];
                 });
  return py::float_(std::pow(10.0, log10));
}

int contains(PyObject* self, PyObject* word) {
  return guarded(
      [&] {
        if (const auto text = plain_text(self, word); text && *text != " ")
          return static_cast<int>(scorer_of(self).word_map().find_word(*text) != kUnknown);
        return static_cast<int>(pass_on(self, "__contains__", {&word, 1, nullptr}).cast<bool>());
      },
      -1);
}

}  // namespace

void bind_shortcuts(py::module_& module) {
  static std::array methods{
      fast_method<score>("score",
                         "score($self, sentence, bos=True, eos=True)\n--\n\nThe log10 probability "
                         "of a sentence, after <s> if `bos`, and with </s> if `eos`."),
      fast_method<perplexity>("perplexity",
                              "perplexity($self, sentence)\n--\n\n10 to the minus mean log10 "
                              "probability of the sentence's words and </s>."),
      fast_method<prob>("prob",
                        "prob($self, word, context='')\n--\n\nThe probability of one word after a "
                        "context. Write <s> for a sentence's start."),
      attach_method(), PyMethodDef{}};
  const py::object type = make_model_type("hashgram._core.Shortcuts", methods.data(), contains);
  module.attr("Shortcuts") = type;
  shortcuts_type = type.ptr();
}

}  // namespace hashgram::bindings
