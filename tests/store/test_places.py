"""What a store assumes of fsspec and S3: names, caches, retries, refusals and secrets."""

import shutil
import traceback

import fsspec
import pytest

import tdaflow as tda
from tdaflow.store.place import Place
from tests.samples import assert_same, sensors
from tests.servers import meddled_with, s3_error


@pytest.mark.parametrize("name", ["run[1]", "ru* #?%41+é"])
def test_a_path_is_no_pattern(folder, name):
    neighbour = f"{folder}/run1"
    tda.save(sensors(4), neighbour)
    for length in (5, 6):
        stored = tda.save(sensors(length), f"{folder}/{name}", overwrite=True)
    assert_same(stored, sensors(6))
    assert sorted((Place.at(folder) / name / "values").names()) == ["0.0", "zarr.json"]
    assert_same(tda.load(neighbour), sensors(4))
    tda.to_table(stored, table := f"{folder}/{name}/t.csv")
    assert Place.at(table).read().count(b"\n") == 1 + stored.size


def test_two_colons_in_a_path_are_no_chain_of_urls(tmp_path):
    tda.save(sensors(4), tmp_path / "run::2" / "x")
    assert [path.name for path in tmp_path.iterdir()] == ["run::2"]


@pytest.mark.parametrize("cache", ["", "simplecache::"])
def test_no_cache_hides_what_another_process_commits(bucket, cache):
    theirs = {"default_block_size": 2**23}  # Other options give another instance.
    with pytest.raises(tda.StoreError, match="no store"):
        tda.load(cache + bucket)
    for length in (4, 5):
        tda.save(sensors(length), bucket, overwrite=True, storage_options=theirs)
        assert_same(tda.load(cache + bucket), sensors(length))
        fsspec.filesystem("s3").ls(f"{bucket}/values", refresh=True)


def test_an_archive_can_be_read_but_not_written(tmp_path):
    tda.save(sensors(4), tmp_path / "all" / "store")
    archive = shutil.make_archive(tmp_path / "all", "zip", tmp_path / "all")
    assert_same(tda.load(f"zip://store::{archive}"), sensors(4))
    with pytest.raises(tda.StoreError, match="half done"):
        tda.save(sensors(4), f"zip://other::{archive}")


def test_a_put_whose_answer_was_lost_may_be_sent_again(s3_server, bucket):
    def twice(method, path, send):
        if method == "PUT":
            send()
        return send()

    with meddled_with(s3_server, twice) as options:
        assert_same(tda.save(sensors(4), bucket, storage_options=options), sensors(4))


def test_a_conflict_with_a_put_under_way_is_no_failure_of_the_server(s3_server, bucket):
    contested = ["leases/1", "values/c.0.0"]

    def conflict(method, path, send):
        if method == "PUT" and contested and path.endswith(contested[0]):
            contested.pop(0)
            return s3_error(409, "ConditionalRequestConflict")
        return send()

    with meddled_with(s3_server, conflict) as options:
        with pytest.raises(tda.LockedError):
            tda.save(sensors(4), bucket, storage_options=options)
        assert_same(tda.save(sensors(4), bucket, storage_options=options), sensors(4))
    assert not contested


@pytest.mark.parametrize("key", ["/store/zarr.json", "/values/c.0.0", "/generation-default"])
def test_a_refused_read_is_not_taken_for_a_missing_key(s3_server, bucket, key):
    tda.save(sensors(4), url := f"{bucket}/store")

    def refuse(method, path, send):
        return s3_error(403, "AccessDenied") if path.endswith(key) else send()

    with (
        meddled_with(s3_server, refuse) as options,
        pytest.raises(tda.StoreError, match="could not be read: AccessDenied"),
    ):
        tda.load(url, storage_options=options).compute()


def test_a_refused_delete_is_reported(s3_server, bucket):
    def refuse(method, path, send):
        return s3_error(403, "AccessDenied") if method == "DELETE" else send()

    Place.at(bucket).put("receipts/a", b"")
    with (
        meddled_with(s3_server, refuse) as options,
        pytest.raises(tda.StoreError, match="could not be cleaned"),
    ):
        Place.at(bucket, options).remove(["receipts"])


@pytest.mark.parametrize(
    ("url", "options"),
    [
        ("s3://bucket/store", {"key": "tdaflow", "secret": "hunter2"}),
        ("s3://tdaflow:hunter2@bucket/store", {}),
        ("unknown://me:hunter2@bucket/store", {}),
    ],
)
def test_credentials_stay_out_of_errors(s3_server, url, options):
    with pytest.raises(tda.StoreError, match="://bucket/store") as caught:
        tda.save(sensors(4), url, storage_options=options)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
