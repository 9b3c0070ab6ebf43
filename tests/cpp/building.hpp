#pragma once

#include "train/builder.hpp"

namespace hashgram {

// Takes a builder from its plan to its table.
inline Pages run_stages(Builder& builder, std::string_view method,
                        const std::vector<double>& parameters, unsigned threads) {
  const auto run = [&](Stage stage) {
    for (const Range wave : builder.waves(stage)) builder.run(stage, wave, threads);
  };
  run(Stage::kShuffle);
  run(Stage::kCount);
  builder.check_counts();
  if (builder.job().options.product == Product::kModel) {
    builder.choose_smoothing(method, parameters);
    run(Stage::kEstimate);
  }
  const auto sink = std::make_shared<MemorySink>(builder.plan_image());
  builder.write_to(sink);
  run(Stage::kAssemble);
  builder.finish();
  return sink->pages();
}

}  // namespace hashgram
