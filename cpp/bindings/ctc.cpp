// The CTC decoder. hashgram/ctc checks the arguments and works out what the labels mean.
#include <pybind11/native_enum.h>

#include <atomic>
#include <map>

#include "bindings/decoding.hpp"
#include "bindings/kenlm_state.hpp"
#include "bindings/revised_text.hpp"
#include "ctc/confidence.hpp"
#include "ctc/search.hpp"
#include "platform/parallel.hpp"

namespace hashgram::bindings {
namespace {

using GivenComponent = std::tuple<const Scorer*, InputArray<WordId>, InputArray<double>>;
using GivenWords =
    std::tuple<py::bytes, InputArray<WordId>, InputArray<std::uint8_t>, std::optional<py::bytes>>;

void require_words_below(std::size_t size, std::span<const WordId> words) {
  if (std::ranges::any_of(words, [&](WordId word) { return word >= size; }))
    throw py::value_error("a word's id is out of range");
}

std::unique_ptr<ctc::Decoder> make_decoder(std::vector<ctc::Label> labels, ctc::LabelId blank,
                                           bool hash_pieces,
                                           const std::vector<GivenComponent>& given,
                                           bool scores_words,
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
  for (const ctc::Label& label : labels) {
    for (const auto& tokens : label.tokens) require_words_below(size, tokens);
  }
  if (scores_words && (!words || components.empty()))
    throw py::value_error("words are scored by a lexicon and a model");
  auto decoder =
      std::make_unique<ctc::Decoder>(ctc::Decoder{{std::move(labels), blank, hash_pieces},
                                                  std::move(components),
                                                  scores_words,
                                                  {},
                                                  sentence_end.value_or(kNoWord)});
  if (words) {
    const std::string_view spellings = std::get<0>(*words);
    const auto ids = view(std::get<1>(*words));
    const auto known = view(std::get<2>(*words));
    const std::optional<std::string_view> written = std::get<3>(*words);
    if (scores_words) require_words_below(size, ids);
    without_gil([&] {
      decoder->lexicon.emplace(decoder->alphabet.speller(), spellings, ids, known, written);
    });
  }
  return decoder;
}

ctc::Logits as_logits(const InputArray<float>& array) {
  if (array.ndim() != 2) throw py::value_error("logits must have two dimensions");
  return {array.data(), static_cast<std::size_t>(array.shape(0)),
          static_cast<std::size_t>(array.shape(1))};
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(text.size(), word.size() + 1));
  return word;
}

// Each word becomes its text, its first frame, the frame after its last, and its confidence.
py::list to_words(const ctc::Transcript& transcript, const std::vector<double>& confidences) {
  py::list words;
  std::string_view rest = transcript.text;
  for (std::size_t i = 0; i < confidences.size(); ++i) {
    const auto& word = transcript.words[i];
    words.append(py::make_tuple(decoded(take_word(rest)), word.start, word.end, confidences[i]));
  }
  return words;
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
    for (const auto& word : transcript.words) {
      const std::string_view text = take_word(rest);
      py::object& entry = made[{word.start, word.end, text}];
      if (!entry) entry = py::make_tuple(decoded(text), py::make_tuple(word.start, word.end));
      words.append(entry);
    }
    beams.append(py::make_tuple(decoded(transcript.text), objects, words, acoustic, combined));
    poll_interrupt();
  }
  return beams;
}

// Gives the best text, its words or a list of beams, for each utterance.
py::list decode_all(const ctc::Decoder& decoder, const std::vector<InputArray<float>>& arrays,
                    const ctc::Settings& settings, ctc::Detail detail, bool is_padded,
                    unsigned threads) {
  std::vector<ctc::Logits> all;
  for (const auto& array : arrays) all.push_back(as_logits(array));
  std::vector<std::vector<ctc::Hypothesis>> results(all.size());
  std::vector<std::vector<double>> confidences(all.size());
  without_gil([&] {
    parallel_for(all.size(), threads, [&](std::size_t i) {
      ctc::Search search(decoder, settings, detail);
      if (is_padded) all[i].frames = ctc::unpadded_frames(all[i]);
      try {
        search.feed(all[i]);
      } catch (const std::invalid_argument& error) {
        if (all.size() == 1) throw;
        throw std::invalid_argument("logits_list[" + std::to_string(i) + "]: " + error.what());
      }
      results[i] = search.results(detail);
      if (detail == ctc::Detail::kWords)
        confidences[i] = ctc::word_confidences(decoder.alphabet, results[i][0].transcript, all[i],
                                               search.has_probabilities());
    });
  });
  py::list converted;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const ctc::Transcript& best = results[i][0].transcript;
    converted.append(detail == ctc::Detail::kText    ? py::object(decoded(best.text))
                     : detail == ctc::Detail::kWords ? to_words(best, confidences[i])
                                                     : to_beams(results[i]));
  }
  return converted;
}

// A search that Python holds. It runs without the GIL, so it must refuse a second thread itself.
class CtcStream {
 public:
  CtcStream(const ctc::Decoder& decoder, const ctc::Settings& settings)
      : search_(decoder, settings, ctc::Detail::kBeams) {}

  py::str feed(const InputArray<float>& array) {
    const ctc::Logits logits = as_logits(array);
    const Turn turn(busy_);
    const auto [text, unchanged] = without_gil([&] {
      search_.feed(logits);
      return search_.leading_text();
    });
    return text_.revise(text, unchanged);
  }
  py::str text() { return decoded(results(ctc::Detail::kText)[0].transcript.text); }
  py::list beams() { return to_beams(results(ctc::Detail::kBeams)); }

 private:
  struct Turn {
    explicit Turn(std::atomic_flag& busy) : flag(&busy) {
      if (flag->test_and_set()) throw py::value_error("another thread is using this stream");
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { flag->clear(); }
    std::atomic_flag* flag;
  };

  std::vector<ctc::Hypothesis> results(ctc::Detail detail) {
    const Turn turn(busy_);
    return without_gil([&] { return search_.results(detail); });
  }

  ctc::Search search_;
  RevisedText text_;
  std::atomic_flag busy_;
};

}  // namespace

void bind_ctc(py::module_& module) {
  py::class_<ctc::Hotwords, std::shared_ptr<ctc::Hotwords>>(module, "Hotwords")
      .def_property_readonly("unspelled", &ctc::Hotwords::unspelled);
  module.def("check_logits", [](const InputArray<float>& array, bool is_padded) {
    ctc::Logits logits = as_logits(array);
    return without_gil([&] {
      if (is_padded) logits.frames = ctc::unpadded_frames(logits);
      ctc::inspect_logits(logits, 0);
      return logits.frames;
    });
  });
  py::native_enum<ctc::Detail>(module, "CtcDetail", "enum.Enum")
      .value("TEXT", ctc::Detail::kText)
      .value("WORDS", ctc::Detail::kWords)
      .value("BEAMS", ctc::Detail::kBeams)
      .finalize();
  py::class_<ctc::Label>(module, "CtcLabel")
      .def(py::init<bool, bool, bool, std::string, std::string, std::string,
                    std::array<std::vector<WordId>, 3>>());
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
          [](const ctc::Decoder& decoder, const std::string& lines,
             const std::vector<double>& weights) {
            return std::make_shared<ctc::Hotwords>(decoder.phrase_speller(), lines, weights);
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
