"""Inputs, outputs and models behind URLs: in fsspec's memory, and on an S3 server on loopback."""

import io
import uuid

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hashgram
from crawls import encoded, files_in, make_crawl


@pytest.fixture(scope="module")
def s3():
    """The client is told everything, so that it looks for no other host."""
    pytest.importorskip("s3fs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, False)
        server.start()
        settings = {
            "key": "testing",
            "secret": "testing",
            "endpoint_url": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            "client_kwargs": {"region_name": "eu-west-1"},
        }
        patch.setitem(fsspec.config.conf, "s3", settings)
        yield
        server.stop()


@pytest.fixture(params=["memory", "s3"])
def store(request, tmp_path, monkeypatch):
    """A file system, and the URL of an empty folder on it."""
    if request.param == "s3":
        request.getfixturevalue("s3")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    system, root = fsspec.filesystem(request.param), f"{request.param}://{uuid.uuid4().hex}"
    system.mkdir(root)
    return system, root


def test_a_remote_job_gives_what_a_local_one_does_and_resumes(store, model, tmp_path):
    (system, root), local = store, tmp_path / "local"
    make_crawl(local / "crawl", shards=2)
    table = pa.table({"language": ["en"], "text": ["the module"]})
    pq.write_table(table, local / "crawl/t.parquet")
    (local / "lm").mkdir()
    model.save(local / "lm/en.hgm")
    hashgram.train(["the a"], output=local / "lm/xx.hgm")
    system.pipe({f"{root}/{name}": content for name, content in files_in(local).items()})

    def job(root, inputs="crawl", **options):
        paths = (f"{root}/{name}" for name in ("lm/{language}.hgm", inputs, "out/"))
        rejects = f"{root}/out/bad.jsonl"
        return hashgram.filter_files(*paths, percentile=50, skip_bad=rejects, **options)

    assert job(root) == job(local)
    system.invalidate_cache()
    for name, content in files_in(local / "out").items():
        assert system.cat_file(f"{root}/out/{name}") == content
    assert job(root, "crawl/**/*.*").skipped == 3

    system.pipe(f"{root}/crawl/2020/0.jsonl", encoded([b"{"]))
    system.rm(f"{root}/crawl/t.parquet")
    with pytest.raises(ValueError, match=r"t\.parquet was made by a different job"):
        job(root)
    with pytest.warns(UserWarning, match="stale outputs"):
        assert job(root, overwrite=True).rows == 25
    assert not system.exists(f"{root}/out/t.parquet")
    assert f"{root}/crawl/2020/0.jsonl" in system.cat_file(f"{root}/out/bad.jsonl").decode()


def test_single_remote_files(store, model, model_file):
    system, root = store
    source, output = f"{root}/a.jsonl", f"{root}/b.parquet"
    system.pipe({source: encoded([{"text": "the"}]), f"{root}/m.hgm": model_file.read_bytes()})
    for expected in (model, hashgram.train(["the"])):
        expected.save(f"{root}/m.hgm")
        hashgram.score_files(f"{root}/m.hgm", source, output)
        table = pq.read_table(io.BytesIO(system.cat_file(output)))
        assert table["log10"].to_pylist() == [expected.score("the")]
        assert hashgram.load(f"{root}/m.hgm").evaluate(source).log10 == expected.score("the")
    with pytest.raises(ValueError, match="both an input and the output"):
        hashgram.score_files(model, source, source)
    with pytest.raises(ValueError, match="inside the input"):
        hashgram.score_files(model, root, f"{root}/out/")
    with pytest.raises(FileNotFoundError, match="none"):
        hashgram.score_files(model, f"{root}/none.jsonl", output)
