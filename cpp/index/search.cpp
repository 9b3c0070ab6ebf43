#include "index/search.hpp"

#include "platform/cpu.hpp"
#include "platform/parallel.hpp"

namespace hashgram::index {
namespace {

// The bits of a key that its first bytes take up.
std::uint64_t key_mask(std::size_t bytes) {
  return ~std::uint64_t{0} << 8 * (kKeyBytes - std::min(bytes, kKeyBytes));
}

// A search for both edges of a range. Each probe tells something about both, so the second edge
// is often known by the time that the first is.
struct Edges {
  SuffixRange low, high;    // the places where each edge may still be, the end among them
  std::uint64_t key, mask;  // the pattern's first bytes that are not known to match
  SuffixSearch* search;
  std::uint32_t probe, position;

  // Chooses the next probe. Returns false if none is needed.
  bool advance() {
    const SuffixRange open = low.size() > 0 ? low : high;
    probe = open.first + open.size() / 2;
    return open.size() > 0;
  }
  // Takes note of how the probed suffix compares with the pattern.
  void learn(bool less, bool greater) {
    const std::uint32_t after = probe + 1;
    const std::uint32_t if_less = 0U - less, if_greater = 0U - greater;
    low = {std::max(low.first, after & if_less), std::min(low.end, probe | if_less)};
    high = {std::max(high.first, after & ~if_greater), std::min(high.end, probe | ~if_greater)};
    low.first = std::min(low.first, low.end);
    high.first = std::min(high.first, high.end);
  }
};

// Bisects runs of samples, all in step. Each `first` moves past the samples for which below(i, key)
// holds.
template <class Below>
void bisect_samples(const std::uint64_t* samples, std::uint32_t* firsts, std::uint32_t* sizes,
                    std::span<std::uint32_t> open, const Below& below) {
  while (!open.empty()) {
    std::size_t count = 0;
    for (const std::uint32_t i : open) {
      const std::uint32_t half = sizes[i] / 2;
      const std::uint32_t passed = below(i, samples[firsts[i] + half]);
      firsts[i] += (half + 1) & (0U - passed);
      sizes[i] = (sizes[i] - passed) / 2;
      prefetch(samples + firsts[i] + sizes[i] / 2);
      open[count] = i;
      count += sizes[i] > 0 ? 1 : 0;
    }
    open = open.first(count);
  }
}

// Starts each search between the samples that its pattern's first key lies between.
void consult_samples(const Shard& shard, std::span<SuffixSearch> searches, Edges* edges) {
  const std::uint64_t* samples = shard.samples().data();
  std::array<std::uint64_t, kSuffixSearches> keys, masks;
  std::array<std::uint32_t, kSuffixSearches> lows, highs, ends, sizes, open;
  std::size_t count = 0;
  for (std::uint32_t i = 0; i < searches.size(); ++i) {
    const auto& [pattern, known, range] = searches[i];
    masks[i] = key_mask(pattern.size());
    keys[i] = load_key(pattern.data()) & masks[i];
    lows[i] = (range.first + kSampling - 1) / kSampling;
    ends[i] = (range.end + kSampling - 1) / kSampling;
    sizes[i] = ends[i] - lows[i];
    open[count] = i;
    count += (sizes[i] > 0) & (known < kKeyBytes);
  }
  bisect_samples(samples, lows.data(), sizes.data(), {open.data(), count},
                 [&](std::uint32_t i, std::uint64_t key) { return key < keys[i]; });
  const auto matches = [&](std::uint32_t i, std::uint64_t key) {
    return (key & masks[i]) == keys[i];
  };
  count = 0;
  for (std::uint32_t i = 0; i < searches.size(); ++i) {
    const bool is_known = searches[i].known >= kKeyBytes;
    highs[i] = is_known ? ends[i] : lows[i];
    sizes[i] = ends[i] - highs[i];
    open[count] = i;
    count += (sizes[i] > 0) & matches(i, samples[lows[i]]);
  }
  bisect_samples(samples, highs.data(), sizes.data(), {open.data(), count}, matches);

  for (std::uint32_t i = 0; i < searches.size(); ++i) {
    const auto& [pattern, known, range] = searches[i];
    const std::uint32_t first =
        std::max(range.first + kSampling, lows[i] * kSampling + 1) - kSampling;
    const std::uint32_t end = std::min(range.end, highs[i] * kSampling);
    const bool is_exact = (pattern.size() <= kKeyBytes) & (lows[i] < highs[i]);
    const std::uint64_t mask = key_mask(pattern.size() - known);
    edges[i] = {.low = {first, is_exact ? lows[i] * kSampling : end},
                .high = {is_exact ? (highs[i] - 1) * kSampling + 1 : first, end},
                .key = load_key(&pattern[known]) & mask,
                .mask = mask,
                .search = &searches[i],
                .probe = 0,
                .position = 0};
  }
}

// Compares the rest of a long pattern, and returns the first keys that differ, or the last ones.
std::pair<std::uint64_t, std::uint64_t> compare_rest(const Shard& shard, std::uint64_t position,
                                                     std::span<const std::byte> rest) {
  for (std::size_t at = kKeyBytes;; at += kKeyBytes) {
    const std::uint64_t mask = key_mask(rest.size() - at);
    const std::pair keys(load_key(shard.text(position + at)) & mask, load_key(&rest[at]) & mask);
    if (keys.first != keys.second || at + kKeyBytes >= rest.size()) return keys;
  }
}

void narrow_together(const Shard& shard, std::span<SuffixSearch> searches) {
  std::array<Edges, kSuffixSearches> edges;
  std::array<Edges*, kSuffixSearches> open;
  std::size_t count = 0;
  const auto go_on = [&](Edges& each) {
    open[count] = &each;
    count += each.advance() ? 1 : 0;
    prefetch(shard.entry(each.probe));
  };
  consult_samples(shard, searches, edges.data());
  for (Edges& each : std::span(edges.data(), searches.size())) go_on(each);
  while (count > 0) {
    const std::span probing(open.data(), std::exchange(count, 0));
    for (Edges* each : probing) {
      each->position = shard.position(each->probe) + each->search->known;
      prefetch(shard.text(each->position));
    }
    for (Edges* each : probing) {
      std::pair keys(load_key(shard.text(each->position)) & each->mask, each->key);
      const auto rest = each->search->pattern.subspan(each->search->known);
      if ((rest.size() > kKeyBytes) & (keys.first == keys.second))
        keys = compare_rest(shard, each->position, rest);
      each->learn(keys.first<keys.second, keys.first> keys.second);
      go_on(*each);
    }
  }
  for (const Edges& each : std::span(edges.data(), searches.size()))
    each.search->range = {each.low.first, std::max(each.low.first, each.high.first)};
}

}  // namespace

void narrow_all(const Shard& shard, std::span<SuffixSearch> searches) {
  for (std::size_t first = 0; first < searches.size(); first += kSuffixSearches) {
    const auto some = searches.subspan(first, std::min(kSuffixSearches, searches.size() - first));
    dispatch([&](auto) { narrow_together(shard, some); });
    if (first > 0) poll_interrupt();
  }
}

}  // namespace hashgram::index
