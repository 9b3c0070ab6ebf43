// What the tests of the core share. They run it on its own and on several threads, for the
// sanitizers and for other processors.
#pragma once

#include <string>

#include "model/scorer.hpp"
#include "platform/allowance.hpp"
#include "train/builder.hpp"

// Defines a test, which main() runs once with each instruction set.
#define TEST(name)                                      \
  void name();                                          \
  const bool name##_is_listed = list_test(#name, name); \
  void name()

namespace hashgram {

inline constexpr unsigned kThreads = 3;

bool list_test(const char* name, void (*test)());
void expect(bool condition, int line = __builtin_LINE());

// Lines of random words.
const std::vector<std::string>& corpus();
std::vector<std::string_view> views(const std::vector<std::string>& lines);

// These build tables from corpus().
BuildOptions options_for(unsigned order, std::uint64_t shard_rows,
                         Product product = Product::kModel);
Pages build(const BuildOptions& options, std::string_view method,
            const std::vector<double>& parameters, std::size_t memory = SIZE_MAX,
            VocabularyRule rule = {});
Pages kneser_ney(unsigned order, std::uint64_t shard_rows = 2000, std::size_t memory = SIZE_MAX);

// Scores other lines than those of corpus().
Array<double> scores_of(const Scorer& scorer, unsigned threads = kThreads);
void expect_sums_of_one(const Pages& image);

// Divides even a small model into many ranges and shards.
inline Allowance cramped() { return {.threads = kThreads, .thread_bytes = 1 << 17}; }

}  // namespace hashgram
