#include "ctc/search.hpp"

#include <algorithm>
#include <numbers>
#include <stdexcept>
#include <unordered_set>

#include "ctc/selection.hpp"
#include "platform/cpu.hpp"
#include "platform/parallel.hpp"

namespace hashgram::ctc {
namespace {

// Merging histories is an approximation. A margin this wide asks for an exact search, so then they
// are merged only when the beam is full.
constexpr double kExactMargin = -100;
// Alignments this far below the threshold add too little to an existing beam to be worth finding.
constexpr double kMergeSlack = 3;
constexpr std::size_t kLeastGarbage = 4096;

const LogAdder& log_adder() {
  static const LogAdder adder;
  return adder;
}

}  // namespace

Search::Search(const Decoder& decoder, Settings settings, Detail detail)
    : alphabet_(decoder.alphabet),
      has_closed_lexicon_(decoder.closed_lexicon() != nullptr),
      settings_(std::move(settings)),
      detail_(detail),
      fusion_(decoder, settings_),
      trail_(decoder, detail),
      beams_{fusion_.first_beam()},
      garbage_limit_(kLeastGarbage),
      logp_(alphabet_.size(), kImpossible) {
  if (settings_.beam_width == 0) throw std::invalid_argument("beam_width must be at least 1");
}

void Search::feed(const Logits& logits) {
  if (is_feeding_) throw std::invalid_argument("the stream was interrupted; start a new one");
  if (logits.frames == 0) return;
  if (logits.width != alphabet_.size())
    throw std::invalid_argument("the logits must have a column for each label");
  bool probabilities = inspect_logits(logits, frame_);
  if (frame_ > 0 && probabilities != has_probabilities_) {
    // A few logits may look like probabilities by chance.
    if (!probabilities || logits.frames * logits.width > 16)
      throw std::invalid_argument("a stream's chunks must all hold probabilities, or all logits");
    probabilities = false;
  }
  has_probabilities_ = probabilities;

  is_feeding_ = true;
  dispatch([&](auto simd) {
    std::size_t work = 0;
    for (std::size_t row = 0; row < logits.frames; ++row, ++frame_) {
      row_.load(logits.row(row), probabilities);
      auto emissions = row_.emissions(simd, settings_.token_min_logp);
      if (has_closed_lexicon_) {
        if (const double handicap = lexicon_handicap(emissions[0].label); handicap < 0)
          emissions = row_.emissions(simd, settings_.token_min_logp + handicap);
      }
      if (detail_ == Detail::kBeams) shared_acoustic_ -= std::log(row_.odds().sum);
      advance(emissions);
      if ((work += logits.width + emissions.size() * beams_.size()) > 1 << 16) {
        work = 0;
        poll_interrupt();
      }
    }
  });
  is_feeding_ = false;
}

// How much the leading score must fall in this frame because the lexicon rules out the likeliest
// label. `token_min_logp` is lowered by that much, so that the beams always have a way on.
double Search::lexicon_handicap(LabelId likeliest) const {
  const auto can_take = [&](const Beam& beam, LabelId id) {
    return id == alphabet_.blank() || (id == beam.last && beam.nonblank >= beam.blank) ||
           fusion_.allows(beam, alphabet_[id]);
  };
  if (likeliest == alphabet_.blank()) return 0;
  const Beam& leader = *std::ranges::max_element(beams_, {}, &Beam::score);
  if (can_take(leader, likeliest)) return 0;
  double handicap = kImpossible;
  for (LabelId id = 0; id < alphabet_.size(); ++id) {
    if (row_.logp(id) > handicap && can_take(leader, id)) handicap = row_.logp(id);
  }
  for (const Beam& beam : beams_) {
    const double lag = beam.score() - leader.score();
    if (lag > handicap && can_take(beam, likeliest)) handicap = lag;
  }
  return handicap;
}

void Search::advance(std::span<const Emission> emissions) {
  // In half of all frames only the blank is likely, and in others only the label before. Neither
  // changes any beam's rank.
  const LabelId sole = emissions.size() == 1 ? emissions[0].label : kNoLabel;
  const bool repeats = std::exchange(sole_label_, sole) == sole && sole != kNoLabel;
  if (sole == alphabet_.blank()) {
    if (repeats) return;
    for (Beam& beam : beams_) {
      beam.blank = beam.acoustic;
      beam.nonblank = kImpossible;
    }
    return;
  }
  if (repeats) {
    for (Beam& beam : beams_) beam.end_frame += beam.last_has_text ? 1 : 0;
    return;
  }

  stay(emissions);
  for (const Emission emission : emissions) {
    if (emission.label == alphabet_.blank()) continue;
    extend(emission);
    if (beams_.size() - sources_.size() > 2 * settings_.beam_width) tighten();
    if (sources_.size() > 4096) poll_interrupt();
  }
  fusion_.settle(beams_);
  select();
  if (trail_.size() + fusion_.contexts().size() > garbage_limit_) collect_garbage();
}

// Each beam keeps its text, by a blank or by repeating its last label.
void Search::stay(std::span<const Emission> emissions) {
  for (const auto [label, logp] : emissions) logp_[label] = logp;
  const double blank_logp = std::exchange(logp_[alphabet_.blank()], kImpossible);
  const LogAdder& log_add = log_adder();
  sources_.resize(beams_.size());
  double best = kImpossible;
  for (std::size_t i = 0; i < beams_.size(); ++i) {
    Beam& beam = beams_[i];
    sources_[i] = {beam.blank, beam.acoustic, beam.tip, beam.end_frame};
    beam.blank = beam.acoustic + blank_logp;
    beam.nonblank += logp_[beam.last];
    beam.acoustic = log_add(beam.blank, beam.nonblank);
    best = std::max(best, beam.sure_score());
  }
  for (const auto [label, logp] : emissions) logp_[label] = kImpossible;
  threshold_ = std::max(best + settings_.beam_prune_logp, std::numeric_limits<double>::lowest());
}

// Appends one label to each of the beams that the frame began with.
void Search::extend(Emission emission) {
  const LabelId id = emission.label;
  const double logp = emission.logp;
  const Label& label = alphabet_[id];
  const bool has_text = label.characters > 0;
  const LogAdder& log_add = log_adder();
  const std::size_t count = sources_.size();
  const auto frame = static_cast<std::uint32_t>(frame_);

  index_.reset(2 * count);
  // Only a beam with the same last label can be the same as a new one.
  std::uint32_t* listed = listed_.room_for(count + 1);
  std::size_t targets = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    listed[targets] = i;
    targets += beams_[i].last == id ? 1 : 0;
  }
  for (const std::uint32_t i : std::span(listed, targets)) {
    index_[beams_[i].text_key()] = i;
  }

  // Most sources are too weak for an unlikely label, and are passed over without a branch.
  const double least = threshold_ - (targets > 0 ? kMergeSlack : 0);
  std::size_t promising = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    listed[promising] = i;
    promising +=
        logp + sources_[i].acoustic + fusion_.bonus_bound(beams_[i], label) >= least ? 1 : 0;
  }
  std::size_t size = beams_.size();
  for (const std::uint32_t i : std::span(listed, promising)) {
    const Source& source = sources_[i];
    // The same label twice in a row needs a blank between.
    const double acoustic = logp + (beams_[i].last == id ? source.blank : source.acoustic);
    if (acoustic == kImpossible) continue;

    for (Fusion::Way way = fusion_.first_way(beams_[i], label); way != Fusion::kNoWay;
         way = fusion_.next_way(beams_[i], label, way)) {
      Beam& beam = beams_.room_for(size + 1)[size];
      beam = beams_[i];
      const bool ends_word = way != Fusion::kGoesOn;
      const auto kind =
          ends_word || beam.word_length == 0 ? Trail::kOpensWord : Trail::kContinuesWord;
      const auto mark = [&] {
        Trail::Id tip = source.tip;
        if (ends_word && has_closed_lexicon_)
          tip = trail_.add({tip, way, Trail::kEndsWord, frame, source.end_frame});
        return has_text ? trail_.add({tip, id, kind, frame, source.end_frame}) : tip;
      };
      const Fusion::Debt debt = fusion_.append(beam, label, way);
      if (acoustic + beam.bonus < least) continue;

      std::uint32_t& same = index_[beam.text_key()];
      if (same != KeyIndex::kAbsent) {
        Beam& twin = beams_[same];
        // The frames of a word are those of its likelier alignments.
        if (acoustic > twin.acoustic) {
          twin.tip = mark();
          twin.end_frame = source.end_frame;
        }
        twin.nonblank = log_add(twin.nonblank, acoustic);
        twin.acoustic = log_add(twin.blank, twin.nonblank);
        continue;
      }

      if (acoustic + beam.bonus < threshold_) continue;
      beam.blank = kImpossible;
      beam.nonblank = beam.acoustic = acoustic;
      beam.last = id;
      beam.last_has_text = has_text;
      beam.tip = mark();
      beam.end_frame = source.end_frame;
      histories_changed_ |= ends_word || !debt.empty() || beam.word == Trie::kNowhere;
      same = static_cast<std::uint32_t>(size++);
      if (debt.empty()) {
        threshold_ = std::max(threshold_, beam.sure_score() + settings_.beam_prune_logp);
      } else {
        fusion_.owe(same, debt);
      }
    }
  }
  beams_.resize(size);
}

// Raises the threshold to the score that a beam needs in order to be among the best `beam_width`.
// Returns how many beams with exactly that score there is room for.
std::size_t Search::raise_threshold() {
  double* scores = scores_.room_for(beams_.size());
  std::size_t count = 0;
  for (const Beam& beam : beams_) {
    scores[count] = beam.score();
    count += beam.score() >= threshold_ ? 1 : 0;
  }
  if (count <= settings_.beam_width) return count;
  const auto [score, ties] = nth_highest({scores, count}, settings_.beam_width);
  threshold_ = score;
  return ties;
}

// Drops new beams in the middle of a frame, which bounds the work where many labels are likely.
void Search::tighten() {
  fusion_.settle(beams_);
  raise_threshold();
  const Beam* end = std::remove_if(beams_.begin() + sources_.size(), beams_.end(),
                                   [&](const Beam& beam) { return beam.score() < threshold_; });
  beams_.resize(end - beams_.begin());
}

// Of beams that share a future, only the best can end up first.
void Search::merge_histories() {
  index_.reset(beams_.size());
  for (std::uint32_t i = 0; i < beams_.size(); ++i) {
    if (beams_[i].score() < threshold_) continue;
    std::uint32_t& winner = index_[fusion_.future_key(beams_[i])];
    if (winner == KeyIndex::kAbsent) {
      winner = i;
      continue;
    }
    const double lead = beams_[winner].earned_score() - beams_[i].earned_score();
    Beam& loser = beams_[lead < 0 ? std::exchange(winner, i) : i];
    if (detail_ == Detail::kWords) trail_.contest(beams_[winner].tip, loser.tip, std::abs(lead));
    loser.acoustic = kImpossible;
  }
}

void Search::select() {
  double best = kImpossible;
  for (const Beam& beam : beams_) best = std::max(best, beam.sure_score());
  if (best == kImpossible) return restart_words();
  threshold_ = std::max(threshold_, best + settings_.beam_prune_logp);
  const bool is_full = beams_.size() > settings_.beam_width;
  if (settings_.prune_history && (is_full || settings_.beam_prune_logp > kExactMargin) &&
      std::exchange(histories_changed_, false))
    merge_histories();
  std::size_t ties = is_full ? raise_threshold() : beams_.size();

  // Which beams live cannot be predicted, so they are listed without a branch.
  std::uint32_t* living = listed_.room_for(beams_.size());
  std::size_t size = 0;
  for (std::uint32_t i = 0; i < beams_.size(); ++i) {
    const double score = beams_[i].score();
    living[size] = i;
    size += score > threshold_ ? 1 : 0;
    if (score == threshold_ && ties > 0) [[unlikely]] {
      --ties;
      ++size;
    }
  }
  for (std::size_t i = 0; i < size; ++i) {
    const Beam& beam = beams_[living[i]];
    const auto is_speaking = static_cast<std::uint32_t>(beam.nonblank >= beam.blank) &
                             static_cast<std::uint32_t>(beam.last_has_text);
    const std::uint32_t end_frame =
        beam.end_frame + is_speaking * (static_cast<std::uint32_t>(frame_ + 1) - beam.end_frame);
    (beams_[i] = beam).end_frame = end_frame;
  }
  beams_.resize(size);
}

// For a frame that gives no probability to any label that the lexicon allows. The beams skip it,
// and drop their unfinished words.
void Search::restart_words() {
  sole_label_ = kNoLabel;
  shared_acoustic_ += kLeastLog10 * std::numbers::ln10;
  beams_.resize(sources_.size());
  for (std::size_t i = 0; i < beams_.size(); ++i) {
    Beam& beam = beams_[i];
    beam.blank = beam.acoustic = sources_[i].acoustic;
    beam.last = alphabet_.blank();
    if (beam.word_length > 0) beam.tip = trail_.add({beam.tip, 0, Trail::kDropsWord, 0, 0});
    Fusion::drop_word(beam);
  }
}

void Search::collect_garbage() {
  Array<std::uint32_t> ids(beams_.size());
  std::ranges::transform(beams_, ids.begin(), &Beam::context);
  fusion_.contexts().keep(ids);
  std::ranges::transform(beams_, ids.begin(), &Beam::tip);
  trail_.keep(ids);
  for (std::uint32_t i = 0; i < beams_.size(); ++i) {
    beams_[i].context = i;
    beams_[i].tip = ids[i];
  }
  garbage_limit_ = kLeastGarbage + 2 * (trail_.size() + beams_.size());
}

Trail::Revision Search::leading_text() {
  return trail_.follow(std::ranges::max_element(beams_, {}, &Beam::score)->tip);
}

// Ends each beam's last word, in each way that it can end. Only if no beam can end is that word
// left out. Beams that differ only in their last label, or in a space at the end, become one.
Array<Beam> Search::finished_beams() {
  Array<Beam> running = beams_;
  std::ranges::stable_sort(running, std::greater(), &Beam::acoustic);
  Array<Beam> beams;
  index_.reset(running.size());
  const auto add = [&](Beam beam, WordId last_word) {
    if (std::uint32_t& same = index_[beam.text_hash]; same != KeyIndex::kAbsent) {
      beams[same].acoustic = log_adder()(beams[same].acoustic, beam.acoustic);
    } else {
      fusion_.owe(same = static_cast<std::uint32_t>(beams.size()), {last_word});
      beams.push_back(beam);
    }
  };
  for (const Beam& source : running) {
    if (source.word_length == 0) {
      add(source, kNoWord);
      continue;
    }
    for (auto way = fusion_.first_ending(source); way != Fusion::kNoWay;
         way = fusion_.next_ending(way)) {
      Beam beam = source;
      const WordId word = fusion_.end_word(beam, way);
      if (has_closed_lexicon_)
        beam.tip = trail_.add({beam.tip, way, Trail::kEndsWord, 0, beam.end_frame});
      add(beam, word);
    }
  }
  if (beams.empty()) {
    for (Beam& beam : running) {
      beam.tip = trail_.add({beam.tip, 0, Trail::kDropsWord, 0, 0});
      add(beam, kNoWord);
    }
  }
  fusion_.finish(beams);
  std::ranges::stable_sort(beams, std::greater(), &Beam::score);
  return beams;
}

std::vector<Hypothesis> Search::results(Detail detail) {
  if (is_feeding_) throw std::invalid_argument("the stream was interrupted; start a new one");
  const Array<Beam> beams = finished_beams();
  if (detail == Detail::kWords) {
    for (const Beam& beam : beams)
      trail_.contest(beams[0].tip, beam.tip, beams[0].score() - beam.score());
  }

  const bool details = detail == Detail::kBeams;
  const std::size_t most = details ? settings_.beam_width : 1;
  std::vector<Hypothesis> results;
  std::unordered_set<std::string> texts;  // a model of pieces may reach one text in several ways
  for (const Beam& beam : beams) {
    if (results.size() == most || beam.score() < beams[0].score() + settings_.beam_prune_logp)
      break;
    Transcript transcript = trail_.transcript(beam.tip, beam.end_frame, detail);
    if (most > 1 && !texts.insert(transcript.text).second) continue;
    results.push_back({std::move(transcript),
                       details ? fusion_.contexts().states(beam.context) : std::vector<State>{},
                       shared_acoustic_ + beam.acoustic, shared_acoustic_ + beam.score()});
    poll_interrupt();
  }
  if (trail_.size() + fusion_.contexts().size() > garbage_limit_) collect_garbage();
  return results;
}

}  // namespace hashgram::ctc
