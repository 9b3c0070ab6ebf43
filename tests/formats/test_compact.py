import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hashgram
from reference import Reference
from support import METHODS, prose, run, sentences, zipf_lines

CELL = 1 / 256  # of log10; a token's score is made of at most `order` rounded values


def compacted(model, path):
    model.save(path, compact=True)
    return hashgram.load(path)


def assert_nearly_the_same(small, exact, lines):
    ours, theirs = small.token_scores(lines), exact.token_scores(lines)
    assert small.compact
    assert (small.ngram_counts, small.vocabulary) == (exact.ngram_counts, exact.vocabulary)
    assert ours.ngram_length.tolist() == theirs.ngram_length.tolist()
    np.testing.assert_allclose(ours.log10, theirs.log10, atol=exact.order * CELL)


@pytest.fixture(scope="module")
def small(model, folder):
    return compacted(model, folder / "compact.hgm")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("order", [1, 2, 3, 6])
def test_every_method_and_order(corpus, held_out, method, order, tmp_path):
    exact, lines = hashgram.train(corpus, order, method), held_out + prose()[0][:200]
    small = compacted(exact, tmp_path / "small.hgm")
    assert_nearly_the_same(small, exact, lines)
    assert small.smoothing == exact.smoothing
    np.testing.assert_allclose(
        small.distribution("<s> the"), exact.distribution("<s> the"), rtol=order * CELL * 2.4
    )
    small.save(tmp_path / "large.hgm")
    assert not (expanded := hashgram.load(tmp_path / "large.hgm")).compact
    assert expanded.score_batch(lines).tolist() == small.score_batch(lines).tolist()


@given(sentences(["a", "b", "c", "<unk>"]), sentences(["a", "b", "c", "z"]), st.integers(1, 7))
def test_against_the_reference(instruction_set, train, test, order):
    reference = Reference(train, order)
    expected = [score for line in test for score in reference.token_scores(line)]
    scores = hashgram.train(train, order, compact=True).token_scores(test).log10
    np.testing.assert_allclose(scores, expected, atol=order * CELL)


def test_siblings_that_span_many_blocks_and_shards(tiny_shards, instruction_set):
    train, test = zipf_lines(30000, words=3000), zipf_lines(5000, words=3000, seed=1)
    exact = hashgram.train(train, 4)
    small = hashgram.train(train, 4, compact=True, threads=3)
    assert_nearly_the_same(small, exact, train + test)
    tiny_shards()
    few = train[:3000]
    divided = hashgram.train(few, 4, compact=True)
    assert_nearly_the_same(divided, hashgram.train(few, 4), test)


def test_it_is_small_and_keeps_its_perplexity(small, model, model_file, held_out):
    assert len(small._storage.image()) < model_file.stat().st_size / 3
    assert small.evaluate(held_out).perplexity == pytest.approx(
        model.evaluate(held_out).perplexity, rel=2e-4
    )
    assert small.distribution("of the").sum() == pytest.approx(1, abs=5e-3)


def test_pruned_imported_and_unbounded_models(model, corpus, arpa_file, held_out, tmp_path):
    for exact in (
        hashgram.train(corpus, 5, prune=[0, 0, 1]),
        hashgram.train(corpus, 5, prune=[0, 10**6]),
        model.prune(max_ngrams=8000),
        hashgram.load(arpa_file),
        hashgram.train(corpus, 3, boundaries=False),
        hashgram.train(corpus, 12, tokenizer="characters"),
        hashgram.mix([model, hashgram.train(corpus, 2)]).merge(),
    ):
        assert_nearly_the_same(compacted(exact, tmp_path / "m.hgm"), exact, held_out)


def test_odd_values_of_an_arpa_file_survive(tmp_path):
    (arpa := tmp_path / "odd.arpa").write_text(
        "\\data\\\nngram 1=4\nngram 2=3\nngram 3=2\n\n"
        "\\1-grams:\n-1 <unk>\n-99 <s> -0.5\n-1 </s>\n-1 a -0.25\n\n"
        "\\2-grams:\n-inf <s> a 0.75\n0.5 a a -inf\n-9999 a </s>\n\n"
        "\\3-grams:\n-0.125 <s> a a\n0 a a a\n\n\\end\\\n"
    )
    scores = compacted(hashgram.load(arpa), tmp_path / "m.hgm").token_scores(["a a a", "a"]).log10
    assert scores.tolist() == [-np.inf, -0.125, 0, -np.inf, -np.inf, -9998.25]


def test_every_call_gives_the_same_scores(small, held_out, instruction_set, tmp_path):
    lines = [*held_out, " ".join(prose()[0][:400])]
    single = [small.score(line) for line in lines]
    assert small.score_batch(lines * 9, threads=3).tolist() == single * 9
    assert small.score_ids(*small.encode(lines)).tolist() == single
    assert pickle.loads(pickle.dumps(small)).score_batch(lines).tolist() == single
    small.save(tmp_path / "m.arpa")
    assert hashgram.load(tmp_path / "m.arpa").score_batch(lines).tolist() == single
    word, probability = small.next_words("is not", 1)[0]
    assert probability == pytest.approx(small.prob(word, "is not"))
    assert sum(small.prune(max_ngrams=5000).ngram_counts) == 5000


def test_decoder_states_are_those_of_the_exact_model(small, model_file, held_out):
    def walk(path):
        model, states, scores = hashgram.kenlm.Model(path), [], []
        for line in held_out[:60]:
            model.BeginSentenceWrite(state := hashgram.kenlm.State())
            for word in [*line.split(), "</s>"]:
                scores.append(model.BaseScore(state, word, state := hashgram.kenlm.State()))
                states.append(state)
        return states, scores

    states, scores = walk(small.path)
    assert states == walk(model_file)[0]
    np.testing.assert_allclose(scores, small.token_scores(held_out[:60]).log10, atol=1e-6)


def test_commands(small, corpus, model_file, arpa_file, tmp_path):
    run("train", corpus, "-n", 4, "--compact", "-o", trained := tmp_path / "trained.hgm")
    run("convert", model_file, converted := tmp_path / "converted.hgm", "--compact")
    assert hashgram.verify(trained) == hashgram.verify(converted) == small.content_id
    run("prune", arpa_file, "--max-ngrams", 5000, "--compact", "-o", pruned := tmp_path / "p.hgm")
    assert "compact       True" in run("info", pruned).stdout


def test_what_cannot_be_compact_is_refused(model, corpus, tmp_path):
    with pytest.raises(ValueError, match=r"only a \.hgm file can be compact"):
        model.save(tmp_path / "m.arpa", compact=True)
    with pytest.raises(ValueError, match=r"only a \.hgm file can be compact"):
        hashgram.train(corpus, compact=True, output=tmp_path / "m.bin")
    model.save_kenlm(tmp_path / "m.bin")
    with pytest.raises(ValueError, match="only hashes"):
        hashgram.load(tmp_path / "m.bin").save(tmp_path / "m.hgm", compact=True)
    assert [path.name for path in tmp_path.iterdir()] == ["m.bin"]
