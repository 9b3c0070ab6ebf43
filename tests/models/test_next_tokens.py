import gc
import io
import math
import weakref

import numpy as np
import pytest

import hashgram
import subword_cases
from hashgram import _core
from support import METHODS, prose, zipf_lines

SIZE, EOS = 700, 699
SENTENCES = [[int(word[1:]) for word in line.split()] for line in zipf_lines(1500, 600)]
CONTEXTS = [[], [0], [1, 0], [650], [0, 650], *(s[:n] for s in SENTENCES[:4] for n in (2, 3, 20))]


def by_id(model, context, names, eos_id):
    """The row that `distribution` gives, by the manual's rule."""
    words = [names[id] for id in context]
    probabilities = dict(zip(model.vocabulary, model.distribution(["<s>", *words]), strict=True))
    unknown, end = probabilities.pop("<unk>"), probabilities.pop("</s>", 0)
    lacking = [name not in probabilities and name != "</s>" for name in names]
    row = np.array([probabilities.get(name, 0) for name in names])
    row[lacking] = unknown / max(1, sum(lacking))
    total = sum(probabilities.values()) + unknown + end
    if eos_id is not None:
        row[eos_id] += end
    return row * total / row.sum() if row.any() else row


def check(model, size=SIZE, eos_id=EOS, contexts=CONTEXTS, names=None):
    rows = model.next_token_logprobs(contexts, size, eos_id)
    names = names or list(map(str, range(size)))
    assert (rows.dtype, rows.shape) == (np.float32, (len(contexts), len(names)))
    eos_id = names.index("</s>") if eos_id is None and "</s>" in names else eos_id
    expected = [by_id(model, context, names, eos_id) for context in contexts]
    np.testing.assert_allclose(np.exp(rows.astype(float)), expected, rtol=1e-4, atol=1e-30)
    return rows


@pytest.mark.parametrize("method", METHODS)
def test_rows_are_the_distribution_by_id(method):
    model = hashgram.train(SENTENCES, 4, method, vocabulary=hashgram.Vocabulary(min_count=3))
    check(model)
    check(model, eos_id=None)
    check(model, eos_id=2, contexts=[[], [0, 1]])


@pytest.mark.parametrize("name", ["compact.hgm", "probing.bin", "text.arpa", "mixture"])
def test_every_layout(tmp_path, name, instruction_set):
    model = hashgram.train(SENTENCES, 3)
    if name == "mixture":
        model = hashgram.mix([model, hashgram.train([[0, 640, 1]], 2, "laplace")])
    else:
        model.save(tmp_path / name, compact=name.startswith("compact"))
        model = hashgram.load(tmp_path / name)
    tolerance = 0.05 if name.startswith("compact") else 1e-4
    assert np.exp(check(model)).sum(axis=1) == pytest.approx(1, abs=tolerance)


@pytest.mark.parametrize("options", [{}, {"smoothing": "mle"}, {"boundaries": False}, {"order": 1}])
def test_rows_make_up_for_what_has_no_column(options):
    model = hashgram.train([[0, 1, 2], [2, 1], [1, 0, 3]], **{"order": 3, **options})
    check(model, 4, None, [[], [1], [0, 1], [1, 0, 3]])


def test_a_subword_models_columns_are_its_tokenizers_ids():
    sentencepiece = pytest.importorskip("sentencepiece")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(prose()[0][:500]),
        model_writer=(data := io.BytesIO()),
        vocab_size=200,
        minloglevel=2,
    )
    pieces = sentencepiece.SentencePieceProcessor(model_proto=data.getvalue())
    model = hashgram.train([*prose()[0][:100], "an ő"], 3, tokenizer=pieces)
    names, contexts = pieces.id_to_piece(list(range(200))), pieces.encode(["", "the class", "an"])
    rows = check(model, None, None, contexts, names)
    check(model, 256, 2, contexts, names + ["<pad>"] * 56)
    assert np.exp(rows).sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert np.array_equal(model.next_token_logprobs([[1, *contexts[1]]])[0], rows[1])
    with pytest.raises(ValueError, match="size is 100, but the model knows"):
        model.next_token_logprobs([[]], 100)

    from hashgram.ctc import build_ctcdecoder

    (beam,) = build_ctcdecoder(names, model, alpha=1, beta=0).decode_beams(np.eye(201)[contexts[1]])
    assert beam.lm_score == pytest.approx(model.score(beam.text) * math.log(10), abs=1e-4)


def test_forms_of_contexts_and_outputs():
    model = hashgram.train(SENTENCES, 3)
    contexts = np.random.default_rng(0).integers(0, 9, (2000, 5))  # so many rows bypass the cache
    expected = model.next_token_logprobs(contexts.tolist(), SIZE, EOS, threads=1)
    out = np.zeros_like(expected)
    assert model.next_token_logprobs(contexts, SIZE, EOS, out=out, threads=3) is out
    assert np.array_equal(out, expected)
    assert np.array_equal(model.next_token_logprobs(list(contexts), SIZE, EOS), expected)
    assert np.array_equal(check(model, contexts=contexts[:40].tolist()), expected[:40])
    held = model.next_token_logprobs(contexts, SIZE, EOS)[5:]  # a view keeps its memory from reuse
    for _ in range(2):
        model.next_token_logprobs(contexts[::-1], SIZE, EOS)
    assert np.array_equal(held, expected[5:])
    padded, plain = model.next_token_logprobs([[5, EOS, EOS, 1], [1]], SIZE, EOS)
    assert np.array_equal(padded, plain)
    assert model.next_token_logprobs([], SIZE).shape == (0, SIZE)

    model.generate()
    gc.disable()
    try:
        alive = weakref.ref(model)
        del model
        assert alive() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"contexts": [1, 2]}, "single context in a list"),
        ({"contexts": ["the"]}, "list of ids"),
        ({"contexts": [[1.0]]}, "not a token id"),
        ({"contexts": [[], [-100]]}, "context 1 holds the id -100"),
        ({"contexts": [[9]]}, "ids are from 0 to 8"),
        ({"size": None}, "size"),
        ({"size": 5}, "knows the token with id 7"),
        ({"eos_id": 9}, "eos_id"),
        ({"out": np.zeros((1, 9))}, "float32"),
        ({"out": np.zeros((2, 9), np.float32)}, "shape"),
        ({"out": np.zeros((1, 18), np.float32)[:, ::2]}, "contiguous"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        hashgram.train([[1, 7]], 2).next_token_logprobs(
            **{"contexts": [[1]], "size": 9, **arguments}
        )


@pytest.mark.parametrize("name", ["bpe", "unigram", "gpt-2", "bert"])
@pytest.mark.parametrize("lines", [prose()[0], ["the the"]], ids=["prose", "one word"])
def test_a_model_of_words_is_refused_even_with_a_subword_tokenizer(name, lines, tmp_path):
    tokenizer = subword_cases.make(name, tmp_path)[0]
    if name == "bert" and len(lines) == 1:
        lines = [*lines, "keyword,"]  # or it would be a model of pieces
    with pytest.raises(ValueError, match="whole words, and not the pieces"):
        hashgram.train(lines, 2).with_tokenizer(tokenizer).next_token_logprobs([[]])
    rows = hashgram.train(lines, 2, tokenizer=tokenizer).next_token_logprobs([[]])
    assert np.exp(rows).sum() == pytest.approx(1, abs=1e-4)


def test_words_that_are_all_pieces_are_refused_despite_a_letter_and_a_mark(tmp_path):
    tokenizer = subword_cases.make("bpe", tmp_path)[0]
    model = hashgram.train(["a in , or on"], 2).with_tokenizer(tokenizer)
    with pytest.raises(ValueError, match="whole words, and not the pieces"):
        model.next_token_logprobs([[]])


@pytest.mark.parametrize("name", ["nemo.arpa", "nemo.bin"])
@pytest.mark.parametrize("attached", [False, True])
def test_nemos_words_give_the_rows_of_their_ids(name, attached, tmp_path):
    # Unicode takes the signs of 668 and 732 for equivalent, and the model lacks the second.
    sentences, contexts = [*SENTENCES, [668, 1]], [*CONTEXTS, [668], [732]]
    lines = [[chr(100 + id) for id in ids] for ids in sentences]
    hashgram.train(lines, 3, normalize=None, output=tmp_path / name)
    tokenizer = subword_cases.make("gpt-2", tmp_path)[0] if attached else None
    rows = hashgram.load(tmp_path / name, tokenizer=tokenizer).next_token_logprobs(
        contexts, 900, EOS
    )
    wanted = hashgram.train(sentences, 3).next_token_logprobs(contexts, 900, EOS)
    np.testing.assert_allclose(rows, wanted, atol=1e-4)


def test_nemos_words_need_a_column_each():
    model = hashgram.train([[chr(100 + id) for id in ids] for ids in SENTENCES], 2)
    with pytest.raises(ValueError, match="size is 550, but the model knows the token with id"):
        model.next_token_logprobs([[1]], 550)


@pytest.mark.parametrize("tokenizer", ["whitespace", "characters"])
def test_a_model_of_letters_is_not_taken_for_nemos(tokenizer):
    lines = [" ".join(line) for line in prose()[0][:200]]
    with pytest.raises(ValueError, match="not token ids"):
        hashgram.train(lines, 2, tokenizer=tokenizer).next_token_logprobs([[1]], 20_000)


def test_a_model_of_words_has_no_token_ids(model):
    with pytest.raises(ValueError, match="not token ids"):
        model.next_token_logprobs([[1]], 50257)


@pytest.mark.parametrize("temperature", [0.3, 1, 4])
@pytest.mark.parametrize(("top_k", "top_p"), [(None, None), (40, None), (None, 0.8), (900, 0.5)])
def test_a_draw_inverts_the_running_sum(temperature, top_k, top_p, instruction_set):
    random = np.random.default_rng(1)
    row = random.normal(0, 2, 3000).round(1).astype(np.float32)  # with many ties
    row[::7] = -np.inf
    ids = np.argsort(-row, kind="stable")[:top_k] if top_k or top_p else np.arange(len(row))
    running = np.cumsum(np.exp(row[ids].astype(float) / temperature))
    running = running[: np.searchsorted(running, (top_p or 1) * running[-1]) + 1]
    for uniform in (0, *random.random(20)):
        expected = ids[np.searchsorted(running, uniform * running[-1], side="right")]
        assert _core.draw(row, temperature, top_k, top_p, uniform) == expected
    assert row[_core.draw(row, temperature, top_k, top_p, 1 - 2**-53)] > -np.inf
