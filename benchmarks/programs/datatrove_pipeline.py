"""datatrove_pipeline.py MODEL TOKENIZER CRAWL FOLDER: datatrove's own way to score a crawl.

datatrove would download its two files, so it is handed ours. It has two tasks, so that each worker
loads the model only once. It writes no documents: the last step only notes the scores.
"""

import sys

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.stats.perplexity_stats import CCNetPerplexityStats
from datatrove.utils import perplexity

model, tokenizer, crawl, folder = sys.argv[1:]
perplexity.cached_asset_path_or_download = lambda url: model if url.endswith("bin") else tokenizer


def note(documents, rank, world_size, folder=folder):
    with open(f"{folder}/{rank}.scores", "w") as file:
        for document in documents:
            print(document.id, document.metadata["ccnet_perplexity_local_en"], file=file)
            yield document


if __name__ == "__main__":
    step = CCNetPerplexityStats(f"{folder}/stats", "local", "en", groups_to_compute=["summary"])
    pipeline = [JsonlReader(crawl), step, note]
    LocalPipelineExecutor(pipeline, tasks=2, workers=2, logging_dir=f"{folder}/logs").run()
