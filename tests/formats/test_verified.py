"""A large file is checked the first time that it is opened."""

import os
import pickle
import shutil
import time
from unittest import mock

import pytest

import hashgram
from hashgram.formats import hgm
from hashgram.formats.verified import FileVersion
from support import prose, run

DAMAGED = {"expected_exception": hashgram.FormatError, "match": "fails its checksum"}


@pytest.fixture(autouse=True)
def checks(monkeypatch, tmp_path):
    """Takes every file for a large one, and counts the times that one is read through."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(hgm, "LARGEST_VERIFIED_ON_OPENING", 0)
    real = hgm.MappedFile.verify_blocks
    with mock.patch.object(hgm.MappedFile, "verify_blocks", autospec=True, side_effect=real) as spy:
        yield spy


@pytest.fixture
def copied(model_file, tmp_path):
    return shutil.copy(model_file, tmp_path / "copy.hgm")


def damage(path, size=64):
    with open(path, "r+b") as file:
        file.seek(os.path.getsize(path) // 2)
        file.write(bytes(size))
    return path


@pytest.fixture
def rot(monkeypatch):
    """Damages a file as a failing disk does, which leaves its times as they were."""

    def in_place(path):
        version = FileVersion.of(path)
        monkeypatch.setattr(FileVersion, "of", lambda path: version)
        return damage(path)

    return in_place


def test_a_file_of_more_than_64_mb_with_zeros_in_it_is_refused(tmp_path):
    stored = hashgram.train(["a b"], 2)._to_stored()
    filler = {"filler": memoryview(b"x" * (65 << 20))}
    hgm.write(path := tmp_path / "m.hgm", stored._replace(sections={**stored.sections, **filler}))
    assert run("score", path, input="a\n").stdout
    assert len(os.listdir(tmp_path / "cache/hashgram/verified")) == 1
    damage(path, 8 << 20)
    assert "fails its checksum" in run("score", path, input="a\n", ok=False).stderr
    for command in ("perplexity", "predict", "generate", "info", "ngrams"):
        assert "fails its checksum" in run(command, path, input="a\n", ok=False).stderr
    for command in ("perplexity", "predict", "info"):
        assert run(command, path, "--no-verify", input="a\n").stdout


def test_only_the_first_opening_checks(copied, checks):
    for opener in (hashgram.load, hashgram.load, hashgram.kenlm.Model):
        assert opener(copied).order == 4
    assert checks.call_count == 1


@pytest.mark.parametrize("way", ["built", "compact", "saved", "counts", "mixture", "replaced"])
def test_a_file_that_was_just_written_counts_as_checked(way, tmp_path, checks):
    lines, path = prose()[0][:50], tmp_path / "m.hgm"
    if way == "replaced":
        path.write_bytes(b"old")
    if way in ("saved", "mixture"):
        model = hashgram.train(lines, 2)
        (model if way == "saved" else hashgram.mix([model])).save(path)
    elif way == "counts":
        hashgram.count(lines, 2, output=path)
    else:
        hashgram.train(lines, 2, output=path, compact=way == "compact")
    assert hashgram.load(path).order == 2 and checks.call_count == 0
    with pytest.raises(**DAMAGED):
        hashgram.load(damage(path))


def test_a_change_is_noticed_although_its_time_is_put_back(copied):
    hashgram.load(copied)
    before = os.stat(copied)
    os.utime(damage(copied), ns=(before.st_atime_ns, before.st_mtime_ns))
    for opener in (hashgram.load, hashgram.load, hashgram.verify):
        with pytest.raises(**DAMAGED):
            opener(copied)
    assert hashgram.load(copied, verify=False).order == 4


def test_skipping_the_check_records_nothing(copied, checks):
    hashgram.load(copied, verify=False)
    assert checks.call_count == 0
    hashgram.load(copied)
    assert checks.call_count == 1


def test_a_file_is_checked_each_time_if_there_can_be_no_record(copied, checks, tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    assert hashgram.load(copied).order == hashgram.load(copied).order
    assert checks.call_count == 2


def test_a_young_file_with_times_in_whole_seconds_is_not_recorded(copied, checks):
    os.utime(copied, (now := int(time.time()), now))
    with mock.patch("time.time_ns", return_value=now * 10**9 + 1):
        assert hashgram.load(copied).order == hashgram.load(copied).order
    assert checks.call_count == 2


@pytest.mark.parametrize("openings", [1, 2])
def test_a_disk_that_fails_later_is_caught_before_saving(copied, rot, openings, tmp_path):
    *_, model = (hashgram.load(copied) for _ in range(openings))
    rot(copied)
    with pytest.raises(**DAMAGED):
        model.save(tmp_path / "again.hgm")
    with pytest.raises(**DAMAGED):  # and the record is withdrawn
        hashgram.load(copied)


def test_a_disk_that_fails_later_is_caught_before_a_large_input(copied, rot):
    hashgram.load(copied)
    model = hashgram.load(rot(copied))
    with pytest.raises(**DAMAGED):
        model.evaluate(["a " * 1000] * (os.path.getsize(copied) // 1000))


def test_unpickling_checks_too(copied):
    pickled = pickle.dumps(hashgram.load(copied))
    damage(copied)
    with pytest.raises(**DAMAGED):
        pickle.loads(pickled)
