// The CTC decoder. hashgram/ctc checks the arguments and works out what the labels mean.
#include <atomic>
#include <map>

#include "bindings/decoding.hpp"
#include "bindings/kenlm_state.hpp"
#include "ctc/search.hpp"
#include "platform/parallel.hpp"

namespace hashgram::bindings {
namespace {

using GivenLabel = std::tuple<std::string, std::string, std::string, bool, bool,
                              std::array<std::vector<WordId>, 3>>;
using GivenComponent = std::tuple<const Scorer*, InputArray<WordId>, InputArray<double>>;
using GivenWords = std::tuple<py::bytes, InputArray<WordId>, InputArray<std::uint8_t>>;

void require_words_below(std::size_t size, std::span<const WordId> words) {
  if (std::ranges::any_of(words, [&](WordId word) { return word >= size; }))
    throw py::value_error("a word's id is out of range");
}

std::unique_ptr<ctc::Decoder> make_decoder(const std::vector<GivenLabel>& labels,
                                           ctc::LabelId blank, bool hash_pieces,
                                           const std::vector<GivenComponent>& given,
                                           const std::optional<GivenWords>& words,
                                           std::optional<WordId> sentence_end) {
  std::vector<ctc::Component> components;
  std::size_t size = 0;
  for (const auto& [scorer, ids, weights] : given) {
    require_words_below(scorer->word_map().size(), view(ids));
    size = ids.size() > 0 ? ids.size() : scorer->word_map().size();
    components.push_back({scorer,
                          {view(ids).begin(), view(ids).end()},
                          {view(weights).begin(), view(weights).end()}});
  }
  std::vector<ctc::LabelSpec> specs;
  for (const auto& [text, word_key, phrase_key, opens, stands_alone, tokens] : labels) {
    for (const auto& each : tokens) require_words_below(size, each);
    specs.push_back({text, word_key, phrase_key, opens, stands_alone, tokens});
  }
  auto decoder = std::make_unique<ctc::Decoder>(ctc::Decoder{
      {specs, blank, hash_pieces}, std::move(components), {}, sentence_end.value_or(kNoWord)});
  if (words) {
    const std::string_view lines = std::get<0>(*words);
    const auto ids = view(std::get<1>(*words));
    const auto listed = view(std::get<2>(*words));
    require_words_below(size, ids);
    without_gil([&] { decoder->lexicon.emplace(decoder->alphabet.speller(), lines, ids, listed); });
  }
  return decoder;
}

ctc::Logits as_logits(const InputArray<float>& array) {
  if (array.ndim() != 2) throw py::value_error("logits must have two dimensions");
  return {array.data(), static_cast<std::size_t>(array.shape(0)),
          static_cast<std::size_t>(array.shape(1))};
}

// Each hypothesis becomes its text, its states, its words with their frames, and its two scores.
py::list to_beams(const std::vector<ctc::Hypothesis>& hypotheses) {
  py::list beams;
  // The hypotheses share most of their words, so they share those objects too.
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::string_view>, py::object> made;
  for (const auto& [transcript, states, acoustic, combined] : hypotheses) {
    py::list objects;
    for (const State& state : states) objects.append(new_state(state));
    py::list words;
    std::string_view rest = transcript.text;
    for (const auto [start, end] : transcript.words) {
      const std::string_view word = rest.substr(0, rest.find(' '));
      rest.remove_prefix(std::min(rest.size(), word.size() + 1));
      py::object& entry = made[{start, end, word}];
      if (!entry) entry = py::make_tuple(to_str(word), py::make_tuple(start, end));
      words.append(entry);
    }
    beams.append(py::make_tuple(to_str(transcript.text), objects, words, acoustic, combined));
    poll_interrupt();
  }
  return beams;
}

// Gives a list of beams for each utterance or, without `details`, its best text.
py::list decode_all(const ctc::Decoder& decoder, const std::vector<InputArray<float>>& arrays,
                    const ctc::Settings& settings, bool details, unsigned threads) {
  std::vector<ctc::Logits> all;
  for (const auto& array : arrays) all.push_back(as_logits(array));
  std::vector<std::vector<ctc::Hypothesis>> results(all.size());
  without_gil([&] {
    parallel_for(all.size(), threads, [&](std::size_t i) {
      ctc::Search search(decoder, settings);
      try {
        search.feed(all[i]);
      } catch (const std::invalid_argument& error) {
        if (all.size() == 1) throw;
        throw std::invalid_argument("logits_list[" + std::to_string(i) + "]: " + error.what());
      }
      results[i] = search.results(details ? SIZE_MAX : 1, details);
    });
  });
  py::list converted;
  for (const auto& hypotheses : results)
    converted.append(details ? py::object(to_beams(hypotheses))
                             : to_str(hypotheses[0].transcript.text));
  return converted;
}

// A search that Python holds. It runs without the GIL, so it must refuse a second thread itself.
class CtcStream {
 public:
  CtcStream(const ctc::Decoder& decoder, const ctc::Settings& settings)
      : search_(decoder, settings) {}

  py::str feed(const InputArray<float>& array) {
    const ctc::Logits logits = as_logits(array);
    return to_str(alone([&] {
      search_.feed(logits);
      return search_.leading_text();
    }));
  }
  py::str text() {
    return to_str(alone([&] { return search_.results(1, false)[0].transcript.text; }));
  }
  py::list beams() {
    return to_beams(alone([&] { return search_.results(SIZE_MAX, true); }));
  }

 private:
  template <class Function>
  std::invoke_result_t<Function> alone(const Function& function) {
    if (busy_.test_and_set()) throw py::value_error("another thread is using this stream");
    struct Release {
      std::atomic_flag* flag;
      ~Release() { flag->clear(); }
    } const release{&busy_};
    return without_gil(function);
  }

  ctc::Search search_;
  std::atomic_flag busy_;
};

}  // namespace

void bind_ctc(py::module_& module) {
  py::class_<ctc::Hotwords, std::shared_ptr<ctc::Hotwords>>(module, "Hotwords")
      .def_property_readonly("unspelled", &ctc::Hotwords::unspelled);
  module.def("check_logits", [](const InputArray<float>& array) {
    const ctc::Logits logits = as_logits(array);
    without_gil([&] { ctc::inspect_logits(logits, 0); });
  });
  py::class_<ctc::Settings>(module, "CtcSettings")
      .def(py::init<double, double, double, bool, std::size_t, double, double, bool,
                    std::shared_ptr<ctc::Hotwords>, double>())
      .def("start_from", [](ctc::Settings& settings, py::handle state) {
        settings.start_states.push_back(state_of(state.ptr()));
      });
  py::class_<ctc::Decoder>(module, "CtcDecoder")
      .def(py::init(&make_decoder), py::keep_alive<1, 5>())
      .def_property_readonly(
          "spelled_words",
          [](const ctc::Decoder& decoder) { return decoder.lexicon ? decoder.lexicon->size() : 0; })
      .def(
          "hotwords",
          [](const ctc::Decoder& decoder, const std::string& lines) {
            return std::make_shared<ctc::Hotwords>(decoder.alphabet.speller(), lines);
          },
          WithoutGil())
      .def("decode", decode_all);
  py::class_<CtcStream>(module, "CtcStream")
      .def(py::init<const ctc::Decoder&, const ctc::Settings&>(), py::keep_alive<1, 2>())
      .def("feed", &CtcStream::feed)
      .def("text", &CtcStream::text)
      .def("beams", &CtcStream::beams);
}

}  // namespace hashgram::bindings
