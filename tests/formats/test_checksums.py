"""The checksums of a file's blocks, against a reader written from docs/file-format.md."""

import struct

import pytest
import xxhash

import hashgram
from hashgram.formats import hgm
from support import zipf_lines

GOLDEN, MASK, BLOCK = 0x9E3779B97F4A7C15, 2**64 - 1, 2**20


def mix(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31


def documented_checksums(body):
    keys = [mix((i + 1) * GOLDEN & MASK) for i in range(8)]
    sums = [0] * -(-len(body) // BLOCK)
    for number, words in enumerate(struct.iter_unpack("<8Q", body)):
        products = [(words[i] ^ keys[i]) * (words[i + 1] ^ keys[i + 1]) for i in (0, 2, 4, 6)]
        total = number * GOLDEN + sum(product >> 64 ^ product & MASK for product in products)
        sums[number * 64 // BLOCK] += mix(total & MASK)
    return struct.pack(f"<{len(sums)}Q", *(total & MASK for total in sums))


@pytest.fixture(scope="module")
def lines():
    return zipf_lines(8000)


@pytest.mark.parametrize("way", ["built", "built in shards", "saved", "compact"])
def test_a_file_has_the_documented_checksums(way, lines, tiny_shards, tmp_path):
    path = tmp_path / "m.hgm"
    if way == "built in shards":
        tiny_shards()
    if way.startswith("built"):
        hashgram.train(lines, 4, output=path, threads=3)
    else:
        hashgram.train(lines, 4).save(path, compact=way == "compact")
    content = path.read_bytes()
    version, size, metadata, _, checksums, content_id = struct.unpack_from("<I4x4Q16s", content, 8)
    assert (version, size) == (2, len(content))
    assert way == "compact" or checksums > 2 * BLOCK
    assert content[checksums:metadata] == documented_checksums(content[64:checksums])
    assert content_id == xxhash.xxh3_128_digest(content[checksums:])
    assert hashgram.verify(path) == content_id.hex()


def test_an_error_names_the_damaged_block(lines, tmp_path, monkeypatch):
    monkeypatch.setattr(hgm, "CHUNK_BYTES", BLOCK)
    hashgram.train(lines, 4, output=tmp_path / "good.hgm")
    good, at = (tmp_path / "good.hgm").read_bytes(), BLOCK + 6400
    first, second = good[at : at + 64], good[at + 64 : at + 128]
    assert first != second
    for name, two_lines in [("swapped", second + first), ("lost", bytes(128))]:
        (path := tmp_path / f"{name}.hgm").write_bytes(good[:at] + two_lines + good[at + 128 :])
        with pytest.raises(hashgram.FormatError, match="checksum in bytes 1,048,640 to 2,097,215"):
            hashgram.verify(path)


def test_every_byte_of_a_file_is_checked(tmp_path):
    hashgram.train(["a b", "a c", "b a c"], 3, output=tmp_path / "good.hgm")
    good = (tmp_path / "good.hgm").read_bytes()
    for at in range(len(good)):
        damaged = good[:at] + bytes([good[at] ^ 3]) + good[at + 1 :]
        (path := tmp_path / f"{at}.hgm").write_bytes(damaged)
        with pytest.raises(hashgram.FormatError):
            hashgram.load(path)
