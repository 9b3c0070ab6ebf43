#include "train/estimate.hpp"

#include "platform/log10.hpp"
#include "platform/parallel.hpp"
#include "stages/backoffs.hpp"
#include "train/count.hpp"

namespace hashgram {

void estimate_shard(const BuildJob& job, const Smoothing& smoothing, std::uint32_t index,
                    ShuffleBuffer& buffer) {
  Store& store = *job.store;
  const Shard& shard = job.plan[index];
  const ShardTrie trie(store, index, shard.last_order);
  const auto kept = job.kept(index);
  CountReader reader(store, index);
  ChunkWriter writer(store, channels::kLog10[index]);

  Array<double> probability = index == 0 ? Array<double>{1 / job.predictable_words()}
                                         : store.read_all(channels::kSuffixProbabilities[index]);
  CountedOrder counts;
  Array<double> lower;
  Array<double> weight;
  Array<float> log10;
  for (unsigned order = shard.first_order; order <= shard.last_order; ++order) {
    const Array<NgramKey>& keys = trie.keys(order);
    poll_interrupt();
    reader.read(counts);
    lower.resize(keys.size());
    for (std::size_t id = 0; id < keys.size(); ++id) lower[id] = probability[keys[id].suffix];
    if (order == 1 && !job.options.interpolate_unigrams) {
      lower.assign(keys.size(), 0);
      lower[kUnknown] = 1;
    }
    probability.resize(keys.size());
    weight.resize(counts.contexts.size());
    smoothing.estimate({order, counts.count, counts.context, lower, kept[order], counts.contexts},
                       probability, weight);

    log10.resize(keys.size());
    log10_all(probability, log10.data());
    for (float& value : log10) value = std::min(value, 0.0F);  // a sum can round to just above 1
    if (order == 1 && job.options.boundaries) log10[job.numbering.start] = job.options.start_log10;
    writer.write(log10);
    if (order == 1) continue;

    log10.resize(weight.size());
    log10_all(weight, log10.data());
    const double usual = usual_weight(job, smoothing, order - 1);
    for (std::size_t h = 0; h < weight.size(); ++h)
      log10[h] = weight[h] == usual ? kUnsent : log10[h];
    if (job.prunes()) {
      Array<float> sent(log10.size(), kUnsent);
      for (std::size_t id = 0; id < keys.size(); ++id) {
        if (kept[order][id] != 0) sent[counts.context[id]] = log10[counts.context[id]];
      }
      log10 = std::move(sent);
    }
    send_backoffs(job, trie, order, counts.context, log10, buffer);
  }
  job.send_to_children(index, channels::kSuffixProbabilities, probability);
  store.discard(channels::kSmallCounts[index]);
  store.discard(channels::kLargeCounts[index]);
  store.discard(channels::kContextIds[index]);
  store.discard(channels::kCutCounts[index]);
  store.discard(channels::kSuffixProbabilities[index]);
}

}  // namespace hashgram
