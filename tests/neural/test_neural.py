import json
import math
import multiprocessing
import pickle
import random
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas
import pytest
import torch

import hashgram
from hashgram.formats import hgm as container
from hashgram.models.interface import GrowingContext
from hashgram.neural import learner, streams
from hashgram.neural.passages import hold_out
from hashgram.neural.softmax import TiedSoftmax
from support import COMMAND, run, write_lines, zipf_lines

ARCHITECTURES = ["nnlm", "rnn", "lstm", "transformer"]
SMALL = {"embedding": 24, "hidden": 32, "threads": 1}
SMALL_FLAGS = ["--embedding", 24, "--hidden", 32, "--threads", 1]


def language(count, seed):
    """Each sentence makes three choices of two, and has six tokens with its end."""
    choose = random.Random(seed).choice
    return [
        f"the {choose(['cat sees', 'dogs see'])} {choose(['a', 'one'])} {choose(['fox', 'hen'])}"
        for _ in range(count)
    ]


TRAIN, VALID, TEST = language(1000, 0), language(100, 1), language(100, 2)
BEST_PERPLEXITY = 8 ** (1 / 6)


def train(architecture="lstm", corpus=TRAIN, **options):
    return hashgram.neural.train(
        corpus, architecture, **{"valid": VALID, "epochs": 4, **SMALL, **options}
    )


@pytest.fixture(scope="module", params=ARCHITECTURES)
def neural(request):
    return train(request.param)


def test_it_learns_a_small_language(neural):
    assert BEST_PERPLEXITY * 0.99 < neural.evaluate(TEST).perplexity < BEST_PERPLEXITY * 1.05
    assert neural.history.best.perplexity == pytest.approx(neural.evaluate(VALID).perplexity)
    assert neural.next_words("<s> the dogs", 1)[0][0] == "see"
    assert neural.prob("sees", "cat") > 0.6
    assert neural.generate("the", temperature=0.3, seed=1) in TRAIN


def test_distributions_sum_to_one_and_agree_with_scores(neural):
    for context in ["", "<s>", "<s> the cat", "zzz see", "a hen </s>", "the <s> cat " * 20]:
        probabilities = neural.distribution(context)
        assert probabilities.sum() == pytest.approx(1, abs=1e-5)
        singly = [neural.prob(word, context) for word in neural.vocabulary]
        np.testing.assert_allclose(probabilities, singly, rtol=1e-4)


def test_a_growing_context_is_read_once(neural):
    context = GrowingContext(["<s>", "the"])
    for word in " ".join(TEST[:20]).split():
        found = neural._predict(context, None)
        np.testing.assert_allclose(found, neural.distribution(list(context)), rtol=1e-4)
        context.append(word)
    assert context.places[neural][0] == len(context) - 1


def test_scores_do_not_depend_on_batching(neural):
    lines = [*TEST[:40], "", "zzz", " ".join(TEST * 5), "<s> the cat </s>", "hen " * 300]
    for flags in [(True, True), (False, False)]:
        single = [neural.score(line, *flags) for line in lines]
        np.testing.assert_allclose(neural.score_batch(lines, *flags), single, 1e-5, 1e-5)
    batch = neural.score_batch(lines[::-1] * 3, threads=2)[: len(lines)]
    np.testing.assert_allclose(batch[::-1], neural.score_batch(lines), 1e-5, 1e-5)
    assert math.isnan(neural.score_batch(["the", None])[1])
    assert neural.score_batch([]).shape == (0,)


def test_text_is_read_as_an_ngram_model_reads_it(neural):
    lines, ngram = ["the <s> zzz </s> cat", "", "<s> fox </s>", "<unk>"], hashgram.train(TRAIN, 2)
    assert neural.vocabulary == ngram.vocabulary
    for flags in [(True, True), (False, False)]:
        ours, theirs = neural.token_scores(lines, *flags), ngram.token_scores(lines, *flags)
        assert ours.ids.tolist() == theirs.ids.tolist()
        assert ours.offsets.tolist() == theirs.offsets.tolist()
    assert neural.score("<s> the cat", bos=False) == neural.score("the cat")
    assert neural.prob("the") < 0.6 < 0.9 < neural.prob("the", "<s>")


def test_scores_survive_saving_and_pickling(neural, tmp_path):
    neural.save(tmp_path / "m.hgm")
    loaded = hashgram.load(tmp_path / "m.hgm")
    assert (loaded.history, loaded.content_id) == (neural.history, neural.content_id)
    for copy in (loaded, pickle.loads(pickle.dumps(neural)), pickle.loads(pickle.dumps(loaded))):
        assert copy.score_batch(TEST).tolist() == neural.score_batch(TEST).tolist()


def test_damaged_weights_are_refused(neural, tmp_path):
    neural.save(path := tmp_path / "m.hgm")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(hashgram.FormatError, match=r"m\.hgm: .*checksum"):
        hashgram.load(path)


@pytest.mark.parametrize(
    ("architecture", "options"),
    [("lstm", {"epochs": 30}), ("transformer", {"epochs": 6, "dropout": 0, "layers": 2})],
)
def test_it_learns_what_lies_beyond_a_5gram(architecture, options):
    choose = random.Random(0).choice
    lines = [f"{word} x x x x x x {word.upper()}" for word in (choose("abcd") for _ in range(1500))]
    model = train(architecture, lines, valid=lines[:100], **options)
    ngram = hashgram.train(lines, 5)
    for word in "abcd":
        assert model.prob(word.upper(), f"<s> {word} x x x x x x") > 0.9
        assert ngram.prob(word.upper(), f"<s> {word} x x x x x x") < 0.3


@pytest.mark.parametrize(("architecture", "epochs"), [("lstm", 10), ("transformer", 4)])
def test_running_text_carries_state_across_sentences_and_blocks(architecture, epochs):
    lines = ["one", "two", "three"] * 700
    model = train(architecture, lines, valid=lines[:90], carry_state=True, epochs=epochs)
    running = model.evaluate(iter(lines), carry_state=True)  # an iterator is read in small blocks
    assert running.perplexity < 1.1 < 1.7 < model.evaluate(lines).perplexity  # √3 at best
    assert model.score_batch(lines, carry_state=True).sum() == pytest.approx(running.log10, 1e-4)
    with_null = model.score_batch(["one", None, "two"], carry_state=True)
    assert with_null[2] == model.score_batch(["one", "two"], carry_state=True)[1]
    ngram = hashgram.train(lines, 3)
    assert ngram.evaluate(lines, carry_state=True) == ngram.evaluate(lines)
    mixture = hashgram.mix([model, ngram], tune_on=lines[:300], carry_state=True)
    assert mixture.weights[0] > 0.9
    assert mixture.evaluate(lines, carry_state=True).perplexity < 1.1


def test_mixtures_and_comparisons(neural, tmp_path):
    ngram = hashgram.train([*TRAIN, "the owl"], 3)
    hashgram.mix([neural, ngram], [0.25, 0.75]).save(tmp_path / "m.hgm")
    mixture = hashgram.load(tmp_path / "m.hgm")
    assert mixture.prob("fox", "see a") == pytest.approx(
        0.25 * neural.prob("fox", "see a") + 0.75 * ngram.prob("fox", "see a")
    )
    assert mixture.distribution("<s> the").sum() == pytest.approx(1, abs=1e-5)
    with pytest.raises(ValueError, match="no backoff form"):
        mixture.merge()
    result = hashgram.compare({"n": neural, "kn": hashgram.train(TRAIN, 3), "mix": mixture}, TEST)
    assert [entry["comparable"] for entry in json.loads(result.as_json())] == [True, True, False]
    result.plot(tmp_path / "comparison.svg")


@pytest.mark.parametrize("words", [3, 2000, 100_000])
def test_the_adaptive_softmax_is_one_distribution(words):
    torch.manual_seed(0)
    softmax, hidden = TiedSoftmax(words, 64), torch.randn(64) * 5
    ranks = torch.cat([torch.randint(words, (200,)), torch.tensor([0, words - 1])])
    whole = softmax.log_distribution(hidden)
    assert whole.double().exp().sum().item() == pytest.approx(1, abs=1e-5)
    singly = softmax.log_probabilities(hidden.expand(len(ranks), -1), ranks)
    torch.testing.assert_close(singly, whole[ranks])


def test_tokenizers_vocabularies_and_a_corpus_that_is_read_once():
    lines = (line.upper() for line in TRAIN[:200])
    letters = train(corpus=lines, valid=None, tokenizer="characters", lowercase=True, epochs=3)
    assert letters.next_words("<s> The ca", 1)[0][0] == "t"
    capped = train("nnlm", zipf_lines(500), vocabulary=1000, valid=None, epochs=0.2)
    assert len(capped.vocabulary) == 1003
    assert train("rnn", ["a"], valid=None, epochs=1).vocabulary[3:] == ("a",)


@pytest.mark.parametrize("line_length", [7, 100_000])
def test_a_twentieth_is_held_out_however_long_the_lines(line_length):
    ranks = np.arange(1, 300_001, dtype=np.int32)
    ranks[line_length - 1 :: line_length] = 0
    kept, held = hold_out(ranks)
    assert len(held) == len(ranks) - len(kept) == pytest.approx(15_000, rel=0.01)
    assert set(kept.tolist()) & set(held.tolist()) <= {0}
    assert line_length > 7 or len(held) == 7 * np.count_nonzero(held == 0)


def test_threads_and_forked_children_share_a_model(neural):
    lines, before = TEST * 10, torch.get_num_threads()
    expected = neural.score_batch(lines, threads=2)
    with ThreadPoolExecutor(3) as pool:
        for scores in pool.map(lambda _: neural.score_batch(lines, threads=1), range(9)):
            np.testing.assert_allclose(scores, expected, 1e-5)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(torch.get_num_threads).result() == before
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_allclose(
            pool.apply_async(neural.score_batch, [lines]).get(60), expected, 1e-5
        )


FORK_AS_THREADS_END = """
import os, signal, threading, torch, hashgram.neural
a, b = torch.randn(300, 120), torch.randn(120, 64)
torch.set_num_threads(1)
for _ in range(80):
    threads = [threading.Thread(target=a.matmul, args=[b]) for _ in range(3)]
    a @ b, [thread.start() for thread in threads], [thread.join() for thread in threads]
    if not (child := os.fork()):
        signal.setitimer(signal.ITIMER_VIRTUAL, 2)  # a child that is stuck spins on the lock
        a @ b
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells which threads are at work")
def test_a_child_inherits_no_lock_from_a_thread_that_is_ending():
    subprocess.run([sys.executable, "-c", FORK_AS_THREADS_END], check=True)


def test_an_interrupted_checkpoint_is_written_again(monkeypatch, tmp_path):
    def interrupt(*arguments):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(container, "write", interrupt)
    with pytest.raises(hashgram.neural.TrainingInterrupted) as caught:
        train(checkpoint=(path := tmp_path / "run.checkpoint"))
    assert hashgram.load(path).score(TEST[0]) == caught.value.model.score(TEST[0])


@pytest.mark.parametrize("architecture", ["lstm", "transformer"])
def test_a_seed_repeats_a_run_and_a_checkpoint_resumes_it(architecture, monkeypatch, tmp_path):
    monkeypatch.setattr(learner, "STEADY_EPOCHS", 0)
    monkeypatch.setattr(learner, "STEADY_BATCHES", 22)  # the learning rate is falling at the pause
    before = torch.get_rng_state()
    straight = train(architecture, seed=5, epochs=2).score_batch(TEST).tolist()
    assert torch.equal(torch.get_rng_state(), before)
    assert train(architecture, seed=6, epochs=2).score_batch(TEST).tolist() != straight
    first = train(architecture, seed=5, epochs=1, checkpoint=(path := tmp_path / "run.checkpoint"))
    assert hashgram.load(path).score(TEST[0]) == first.score(TEST[0])
    resumed = train(architecture, seed=5, epochs=2, checkpoint=path)
    assert resumed.score_batch(TEST).tolist() == straight
    assert resumed.history.validations[0] == first.history.validations[0]
    with pytest.raises(ValueError, match="other text or settings"):
        train(architecture, seed=5, corpus=TRAIN[1:], checkpoint=path)
    first.save(path)
    with pytest.raises(ValueError, match="is not a checkpoint"):
        train(architecture, seed=5, checkpoint=path)


def test_the_first_epoch_of_a_large_corpus_has_a_learning_curve():
    history = train("nnlm", TRAIN * 30, epochs=1, embedding=4, hidden=4).history
    assert pandas.DataFrame(history)["epochs"].tolist() == pytest.approx([0.25, 0.5, 1], abs=0.02)


def test_a_run_of_a_few_batches_has_a_learning_curve(monkeypatch):
    clock = iter(range(10**6))
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    validations = train(corpus=TRAIN * 10, minutes=0.4, epochs=None).history.validations
    assert len(validations) > 1
    assert validations[-1].minutes <= 0.4


def test_pauses_do_not_change_the_course_of_a_training(tmp_path):
    options = {"corpus": zipf_lines(100, 50), "valid": zipf_lines(100, 50, 1)}
    straight = train(**options, epochs=500).history.validations
    for share in (0.31, 0.62, 0.83, 2):
        epochs = share * straight[-1].epochs
        paused = train(**options, epochs=epochs, checkpoint=tmp_path / "run").history.validations
    assert len(paused) > len(straight)
    assert (paused[-1].epochs, paused[-1].perplexity) == (
        straight[-1].epochs,
        straight[-1].perplexity,
    )


def test_embeddings_are_the_vectors_of_the_vocabulary(neural):
    vectors = dict(zip(neural.vocabulary, neural.embeddings, strict=True))
    assert (neural.embeddings.dtype, vectors["cat"].shape) == (np.float32, (24,))
    assert np.array_equal(vectors["<s>"], vectors["</s>"])
    for word, twin in [("fox", "hen"), ("a", "one")]:  # each pair is used alike
        distances = {other: np.linalg.norm(vectors[word] - v) for other, v in vectors.items()}
        assert sorted(distances, key=distances.get)[:2] == [word, twin]
    neural.embeddings[:] = 0
    assert neural.embeddings.any()


def test_it_stops_early_and_keeps_the_best():
    model = train(corpus=zipf_lines(100, 50), valid=(valid := zipf_lines(100, 50, 1)), epochs=500)
    assert model.history.best.epochs < model.history.validations[-1].epochs < 500
    assert model.evaluate(valid).perplexity == pytest.approx(model.history.best.perplexity)


def test_it_stops_when_its_minutes_are_spent(monkeypatch):
    clock = iter(range(10**6))
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))  # a second for each look at it
    last = train(minutes=1.2, epochs=None).history.validations[-1]
    assert 0.8 < last.minutes <= 1.2


@pytest.mark.parametrize("carry_state", [False, True])
@pytest.mark.parametrize("whole_validation", [3, 12, 100])
def test_its_minutes_go_mostly_to_learning(monkeypatch, whole_validation, carry_state):
    """The clock moves only by what is learned and scored, so the machine does not matter."""
    valid, spent = language(12_000, 1), {"learning": 0.0, "validating": 0.0}

    def charge(owner, name, account, cost):
        def charged(*arguments, original=getattr(owner, name)):  # noqa: B008
            spent[account] += cost(*arguments)
            return original(*arguments)

        monkeypatch.setattr(owner, name, charged)

    def scoring(network, sentences, *state):
        return whole_validation * len(sentences.ranks) / (6 * len(valid))

    charge(learner.Learner, "learn_batch", "learning", lambda self: 1)
    charge(streams, "score_running" if carry_state else "score_apart", "validating", scoring)
    monkeypatch.setattr(time, "monotonic", lambda: sum(spent.values()))
    options = {"minutes": 1, "epochs": None, "carry_state": carry_state, "embedding": 4}
    train("nnlm", TRAIN * 70, valid=valid, **options)
    assert 50 < sum(spent.values()) <= 60
    assert spent["learning"] > (30 if whole_validation > 60 else 40)


def test_divergence_keeps_the_best_model(monkeypatch, tmp_path):
    with pytest.raises(hashgram.neural.DivergenceError, match=r"diverged.*no model had been"):
        train(learning_rate=1e4)
    learn = learner.Learner.learn_batch
    monkeypatch.setattr(
        learner.Learner, "learn_batch", lambda self: learn(self) if self.batches < 30 else math.nan
    )
    (output := tmp_path / "m.hgm").write_text("an older model")
    with pytest.raises(hashgram.neural.DivergenceError, match=r"the loss was nan") as caught:
        train(output=output)
    kept = hashgram.load(re.search(r"checkpoint (\S+)", str(caught.value))[1])
    assert kept.score(TEST[0]) == caught.value.model.score(TEST[0])
    assert output.read_text() == "an older model"


def test_bfloat16_learns_too(monkeypatch):
    monkeypatch.setattr(learner, "gains_from_bfloat16", lambda device: True)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # it needs the instructions
    for architecture in ARCHITECTURES:
        assert train(architecture, epochs=3).evaluate(TEST).perplexity < BEST_PERPLEXITY * 1.3


def test_ctrl_c_keeps_the_best_model(tmp_path):
    corpus = write_lines(tmp_path / "train.txt", zipf_lines(5000))
    arguments = ["train", corpus, "--model", "lstm", "-o", tmp_path / "m.hgm", *SMALL_FLAGS]
    with subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not list(tmp_path.glob("m.hgm.*.checkpoint")):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert b"interrupted; the best model" in process.stderr.read()
    assert process.returncode == 130
    assert hashgram.load(tmp_path / "m.hgm").architecture == "lstm"


def test_commands(tmp_path):
    corpus, test = write_lines(tmp_path / "c.txt", TRAIN), write_lines(tmp_path / "t.txt", TEST)
    flags = ["--model", "nnlm", "-n", 3, "--epochs", 3, "--plot", tmp_path / "curve.png"]
    run("train", corpus, "-o", path := tmp_path / "m.hgm", *flags, *SMALL_FLAGS)
    assert {file.name for file in tmp_path.iterdir()} == {"c.txt", "t.txt", "m.hgm", "curve.png"}
    model = hashgram.load(path)
    assert model.order == 3
    scores = list(map(float, run("score", path, test).stdout.split()))
    np.testing.assert_allclose(scores, model.score_batch(TEST), atol=1e-5)
    figures = json.loads(run("perplexity", path, test, "--json", "--carry-state").stdout)
    assert figures["perplexity"] == pytest.approx(model.evaluate(TEST).perplexity)
    assert run("predict", path, "the cat", "-k", 1).stdout.startswith("sees\t")
    for wrong in (["--model", "rnn", "--prune", "0,1"], ["--minutes", 1]):
        assert "does not apply" in run("train", corpus, "-o", path, *wrong, ok=False).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"architecture": "gru"}, "use nnlm, rnn, lstm, transformer"),
        ({"order": 3}, "has no order"),
        ({"minutes": 0}, "minutes must be above 0"),
        ({"dropout": 1}, "dropout must be"),
        ({"device": "cuda:99"}, "cannot use the device"),
        ({"corpus": [" "]}, "is empty"),
        ({"valid": []}, "nothing to validate on"),
        ({"output": "m.arpa"}, r"only be saved as \.hgm"),
        ({"output": "m.hgm", "checkpoint": "m.hgm"}, "different files"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        train(**options)


def test_the_core_needs_no_torch_and_says_what_to_install():
    program = (
        "import sys; sys.modules['torch'] = None; import hashgram, hashgram.cli\n"
        "print(hashgram.train(['a b']).order); hashgram.neural"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "5\n"
    assert "install hashgram with its 'neural' extra" in done.stderr


def test_it_works_whatever_precision_the_program_has_set(tmp_path):
    script = """
import sys, torch, hashgram
from hashgram.neural.hardware import full_precision
torch.set_default_dtype(torch.float64)
torch.backends.fp32_precision = "ieee"
with full_precision(torch.device("cuda")):
    pass
for architecture in ("nnlm", "lstm", "transformer"):
    model = hashgram.neural.train(["a b"], architecture, epochs=1, hidden=4, output=sys.argv[1])
    assert hashgram.load(sys.argv[1], device="cpu").score("a b") == model.score("a b") < 0
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "m.hgm"], check=True)
    with pytest.raises(ValueError, match=r"^the device must be"):
        hashgram.load(tmp_path / "m.hgm", device="tpu")
