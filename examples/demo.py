"""Trains on the Python reference manual, which comes with Python, and shows what a model does."""

import pydoc_data.topics

import hashgram

text = " ".join(" ".join(pydoc_data.topics.topics.values()).split())
sentences = list(dict.fromkeys(text.split(". ")))
train, test = [s for i, s in enumerate(sentences) if i % 10], sentences[::10]

counts = hashgram.count(train, order=4, tokenizer="words", lowercase=True)
print(f"Counted {counts.tokens:,} tokens. Perplexity on {len(test)} held-out sentences:\n")
methods = ["laplace", "witten-bell", "kneser-ney"]
print(hashgram.compare(hashgram.estimate_all(counts, methods, orders=[1, 2, 4]), test))

model = counts.estimate("kneser-ney")
print("\nlog10 probabilities:")
for sentence in ("The function returns a new object", "Object new a returns function the"):
    print(f"  {model.score(sentence):7.2f}  {sentence}")
print("\nAfter 'raises an':")
for word, probability in model.next_words("raises an", k=3):
    print(f"  {probability:7.3f}  {word}")
print("\nGenerated:", model.generate("If the", top_k=5, max_words=20, seed=1))
