#include "ctc/search.hpp"

#include <algorithm>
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

// Beams with the same last label are the same beam if this is equal.
std::uint64_t text_key(std::uint64_t text_hash, bool inside_word) {
  return inside_word ? text_hash : hash_with_byte(text_hash, ' ');
}

// Whatever follows adds the same score to beams for which this is equal.
std::uint64_t future_key(const Beam& beam) {
  const std::uint64_t rest =
      std::uint64_t{beam.phrase} << 32 | beam.last << 1 | (beam.has_text ? 1 : 0);
  return (std::uint64_t{beam.context_hash} << 32 | beam.word_hash) + rest * kTextHashBase;
}

}  // namespace

Search::Search(const Decoder& decoder, Settings settings)
    : alphabet_(decoder.alphabet),
      settings_(std::move(settings)),
      fusion_(decoder, settings_),
      trail_(alphabet_),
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
  dispatch([&](auto) {
    std::size_t work = 0;
    for (std::size_t row = 0; row < logits.frames; ++row, ++frame_) {
      const auto emissions = reader_.read(logits.row(row), probabilities, settings_.token_min_logp);
      advance(emissions);
      if ((work += logits.width + emissions.size() * beams_.size()) > 1 << 16) {
        work = 0;
        poll_interrupt();
      }
    }
  });
  is_feeding_ = false;
}

void Search::advance(std::span<const Emission> emissions) {
  // In half of all frames only the blank is likely, and that changes no beam's rank.
  if (emissions.size() == 1 && emissions[0].label == alphabet_.blank()) {
    shared_acoustic_ += emissions[0].logp;
    if (std::exchange(all_end_in_blank_, true)) return;
    for (Beam& beam : beams_) {
      beam.blank = beam.acoustic;
      beam.nonblank = kImpossible;
    }
    return;
  }
  all_end_in_blank_ = false;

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
  const auto [id, logp] = emission;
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
    index_[text_key(beams_[i].text_hash, beams_[i].word_length > 0)] = i;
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
  beams_.resize(size + count);
  for (const std::uint32_t i : std::span(listed, promising)) {
    const Beam& source = beams_[i];
    // The same label twice in a row needs a blank between.
    const double acoustic = logp + (source.last == id ? sources_[i].blank : sources_[i].acoustic);
    if (acoustic == kImpossible) continue;

    const bool ends_word = label.opens && source.word_length > 0;
    const bool continues_word = source.word_length > 0 && !ends_word;
    const bool starts_word = has_text && !continues_word;
    const std::uint64_t before =
        starts_word && source.has_text ? hash_with_byte(source.text_hash, ' ') : source.text_hash;
    const std::uint64_t text_hash = before * label.multiplier + label.addend;
    const auto mark = [&] {
      return has_text ? trail_.add({sources_[i].tip, id, starts_word, frame, sources_[i].end_frame})
                      : sources_[i].tip;
    };

    std::uint32_t& same =
        index_[text_key(text_hash, (has_text || continues_word) && !label.stands_alone)];
    if (same != KeyIndex::kAbsent) {
      Beam& beam = beams_[same];
      // The frames of a word are those of its likelier alignments.
      if (acoustic > beam.acoustic) {
        beam.tip = mark();
        beam.end_frame = sources_[i].end_frame;
      }
      beam.nonblank = log_add(beam.nonblank, acoustic);
      beam.acoustic = log_add(beam.blank, beam.nonblank);
      continue;
    }

    Beam& beam = beams_[size] = source;
    const Fusion::Debt debt = fusion_.append(beam, label, ends_word);
    if (acoustic + beam.bonus < threshold_) continue;
    beam.blank = kImpossible;
    beam.nonblank = beam.acoustic = acoustic;
    beam.text_hash = text_hash;
    beam.last = id;
    beam.tip = mark();
    beam.end_frame = sources_[i].end_frame;
    histories_changed_ |= ends_word || !debt.empty();
    if (debt.empty()) {
      threshold_ = std::max(threshold_, beam.sure_score() + settings_.beam_prune_logp);
    } else {
      fusion_.owe(size, debt);
    }
    same = static_cast<std::uint32_t>(size++);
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
    std::uint32_t& rival = index_[future_key(beams_[i])];
    std::uint32_t loser = i;
    if (rival == KeyIndex::kAbsent || beams_[i].score() > beams_[rival].score())
      std::swap(rival, loser);
    if (loser != KeyIndex::kAbsent) beams_[loser].acoustic = kImpossible;
  }
}

void Search::select() {
  double best = kImpossible;
  for (const Beam& beam : beams_) best = std::max(best, beam.sure_score());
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
    Beam& beam = beams_[i] = beams_[living[i]];
    const auto is_speaking = static_cast<std::uint32_t>(beam.nonblank >= beam.blank) &
                             static_cast<std::uint32_t>(alphabet_[beam.last].characters > 0);
    beam.end_frame += is_speaking * (static_cast<std::uint32_t>(frame_ + 1) - beam.end_frame);
  }
  beams_.resize(size);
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

std::string Search::leading_text() const {
  return trail_.transcript(std::ranges::max_element(beams_, {}, &Beam::score)->tip, 0, false).text;
}

std::vector<Hypothesis> Search::results(std::size_t most, bool details) {
  if (is_feeding_) throw std::invalid_argument("the stream was interrupted; start a new one");
  // Beams that differ only in their last label, or in a space at the end, are one text.
  Array<Beam> beams = beams_;
  std::ranges::stable_sort(beams, std::greater(), &Beam::acoustic);
  index_.reset(beams.size());
  std::uint32_t size = 0;
  for (const Beam& beam : beams) {
    if (std::uint32_t& same = index_[beam.text_hash]; same != KeyIndex::kAbsent) {
      beams[same].acoustic = log_adder()(beams[same].acoustic, beam.acoustic);
    } else {
      beams[same = size++] = beam;
    }
  }
  beams.resize(size);
  fusion_.finish(beams);
  std::ranges::stable_sort(beams, std::greater(), &Beam::score);

  std::vector<Hypothesis> results;
  std::unordered_set<std::string> texts;  // a model of pieces may reach one text in several ways
  for (const Beam& beam : beams) {
    if (results.size() == most || beam.score() < beams[0].score() + settings_.beam_prune_logp)
      break;
    Transcript transcript = trail_.transcript(beam.tip, beam.end_frame, details);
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
