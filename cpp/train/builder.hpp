// Takes a corpus through the stages. Threads, a memory budget and a cluster differ only in the
// store that they pass, and in who calls run() for which tasks.
#pragma once

#include <functional>
#include <optional>

#include "table/writer.hpp"
#include "train/held_out.hpp"
#include "train/numbering.hpp"
#include "train/stored_corpus.hpp"
#include "platform/sink.hpp"
#include "vocab/encoder.hpp"

namespace hashgram {

// In the order run. kAnswer is only for tuning, and a table of counts has no kEstimate.
enum class Stage : std::uint8_t { kScatter, kCount, kAnswer, kEstimate, kAssemble };

class Builder {
 public:
  Builder(BuildOptions options, std::shared_ptr<Store> store);

  // Adds stored counts to the corpus, as reader `reader`. The table must outlive the scattering.
  void add_counts(const Table& counts, std::uint32_t reader);
  // Once all readers have finished, with `tokens` in all: numbers the words and makes the plan.
  void settle(std::span<const std::uint32_t> readers, std::uint64_t tokens,
              const VocabularyRule& rule, const Normalizer& normalizer);
  // In place of settle(), for a builder that only runs tasks for another with the same store.
  void join();

  // A stage's tasks. Those of one wave may run anywhere at once, but only after the wave before.
  [[nodiscard]] std::vector<Range> waves(Stage stage) const;
  // progress(tasks done) is called on the caller's thread.
  void run(Stage stage, Range tasks, unsigned threads,
           const std::function<void(std::size_t)>& progress = {});

  // After kCount.
  [[nodiscard]] Statistics statistics() const;
  // Before kAnswer: ask about at most `limit` tokens of a text, or about the corpus's own sample.
  // Each returns the weight of each token asked about.
  Array<double> ask(std::span<const std::string_view> sentences, bool keep_empty,
                    const Normalizer& normalizer, std::size_t limit);
  Array<double> ask_sample();

  // Before kEstimate. Returns the parameters in force.
  std::vector<double> choose_smoothing(std::string_view name, Parameters parameters);
  // Before kAssemble.
  [[nodiscard]] std::size_t image_size();
  void write_to(std::shared_ptr<Sink> sink) { sink_ = std::move(sink); }
  // After kAssemble.
  void finish();

  [[nodiscard]] const Job& job() const { return job_; }

 private:
  const Blueprint& blueprint();

  Job job_;
  ImageHeader header_{};
  WordList spellings_;
  std::vector<StoredCorpus> stored_;
  std::unique_ptr<Smoothing> smoothing_;
  std::optional<Blueprint> blueprint_;
  std::shared_ptr<Sink> sink_;
};

}  // namespace hashgram
