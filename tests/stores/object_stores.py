"""What holds for each object store and client. A module gives the fixtures `bucket` and `start`."""

import itertools
import re
from urllib.parse import unquote_plus

import pytest

from stores.clients import DATA, packed, scaled
from support.waiting import until

_prefixes = itertools.count()


def downloads(bucket):
    found = [request for request in bucket.proxy.requests if bucket.is_download(request)]
    return [request.replace("%2F", "/") for request in found]


def fail_downloads(bucket, fault, times=1 << 30):
    left = iter(range(times))

    def choose(request):
        is_chosen = bucket.is_download(request) and "padding" in request
        return fault if is_chosen and next(left, -1) >= 0 else None

    bucket.proxy.fault = choose


class Steps:
    @pytest.fixture(scope="class")
    @classmethod
    def shared(cls, start, tmp_path_factory):
        client = start(tmp_path_factory.mktemp("home"))
        yield client
        client.close()

    @pytest.fixture
    def client(self, shared, bucket):
        bucket.proxy.reset()
        yield shared
        bucket.proxy.reset()
        shared.ask("close")
        until(lambda: not shared.leftovers())

    @pytest.fixture
    def key(self):
        return f"all é/m{next(_prefixes)}"

    @pytest.fixture
    def add(self, bucket, key, tmp_path):
        serials = itertools.count()

        def upload(path, factor, padding=0, **options):
            folder = scaled(tmp_path / str(next(serials)), factor, padding)
            bucket.upload(folder, f"{key}/{path}".rstrip("/"), **options)
            return folder

        return upload


class Quick(Steps):
    def test_only_the_newest_is_fetched_and_only_until_it_changes(self, client, bucket, key, add):
        add("1", 1)
        add("2", 2)
        assert client.load(bucket.url(key)) == "2 2.0"
        assert downloads(bucket)
        assert all("/2/" in request for request in downloads(bucket))
        bucket.proxy.reset()
        for path in "", "/", "/2", "/2/saved_model.pb":
            assert client.load(bucket.url(key + path)) == "2 2.0"
        assert downloads(bucket) == []
        bucket.put(f"{key}/2/assets/factor.txt", b"5\n")
        assert client.load(bucket.url(key)) == "2 5.0"
        assert all("factor.txt" in request for request in downloads(bucket))

    def test_a_load_passes_over_a_version_that_is_still_arriving(self, client, bucket, key, add):
        add("1", 1)
        add("2", 2, without=[DATA])
        add("3", 3, without=["factor.txt"])
        add("4", 4, without=["saved_model.pb"])
        assert client.load(bucket.url(key)) == "1 1.0"
        assert "Version 3 is passed over" in client.errors
        assert "is incomplete: it lacks variables/" in client.load(bucket.url(f"{key}/2"))

    def test_layouts_and_archives_are_found(self, client, bucket, key, add, tmp_path):
        add("estimator/export/final/17", 3)
        bucket.put(f"{key}/estimator/model.ckpt-10.index", b"weights")
        assert client.load(bucket.url(f"{key}/estimator")) == "17 3.0"
        assert not any("ckpt" in request for request in downloads(bucket))
        bucket.put(f"{key}/job/output/model.tar.gz", packed(scaled(tmp_path / "s/4", 4).parent))
        assert client.load(bucket.url(f"{key}/job")) == "4 4.0"
        assert client.load(bucket.url(f"{key}/job/output/model.tar.gz")) == "4 4.0"
        add("estimator/export/best/16", 2)
        assert client.load(bucket.url(key)) == (
            f'NOT_FOUND "{bucket.url(key)}" holds several models. Give one of these paths in it: '
            "estimator/export/best, estimator/export/final."
        )
        for url in bucket.url(f"{key}/absent"), f"{bucket.scheme}://absent/m":
            assert client.load(url).startswith(f'NOT_FOUND "{url}" does not exist.')

    def test_a_cached_load_lists_each_folder_only_to_choose_and_to_compare(
        self, client, bucket, key, add
    ):
        add("1", 1)
        client.load(bucket.url(key))
        bucket.proxy.reset()
        assert client.load(bucket.url(key)) == "1 1.0"
        folders = re.findall(f"prefix={key}/([^&]*)", unquote_plus("&".join(bucket.proxy.requests)))
        each = folders.count("1/variables/")  # AWS's provider asks twice for one listing
        assert each
        assert sorted(folders) == sorted(["", "1/", "1/", "1/assets/", "1/variables/"] * each)

    def test_markers_and_names_that_no_file_can_have_do_no_harm(self, client, bucket, key, add):
        add("", 6)
        for odd in "", "/", "/variables", "/../../../../escaped", "/assets/../../../escaped":
            bucket.put(key + odd, b"")
        assert client.load(bucket.url(key)) == "None 6.0"
        assert list(client.cache.parent.rglob("escaped")) == []

    def test_a_listing_is_read_to_its_last_page(self, client, bucket, key, add):
        for number in range(10, 16):
            bucket.put(f"{key}/{number}/note", b"x")
        add("9", 9)
        page = "&max-keys=2&maxResults=2"
        bucket.proxy.suffix = lambda request: (
            page
            * (
                "delimiter=" in request
                and "max-keys" not in request
                and "maxResults" not in request
            )
        )
        assert client.load(bucket.url(key)) == "9 9.0"

    @pytest.mark.parametrize("fault", [503, "cut"])
    def test_a_download_that_is_throttled_or_cut_is_repeated(self, client, bucket, key, add, fault):
        add("1", 7, padding=1 << 20)
        fail_downloads(bucket, fault, times=2)
        assert client.load(bucket.url(key)) == "1 7.0"
        assert sum("padding" in request for request in downloads(bucket)) >= 3
        assert max(path.stat().st_size for path in client.cached()) == 1 << 20

    def test_a_stalled_download_ends_at_the_time_limit(self, client, bucket, key, add):
        add("1", 7, padding=1 << 19)
        fail_downloads(bucket, "stall")
        assert client.load(bucket.url(key), 1).startswith("DEADLINE_EXCEEDED The load was given up")
        until(lambda: not client.leftovers())
        assert all(path.stat().st_size != 1 << 18 for path in client.cached())

    def test_a_refusal_names_the_credentials(self, client, bucket, key):
        bucket.proxy.fail(403)
        for said in client.load(bucket.url(key)), client.watch(bucket.url(key)):
            assert said.startswith(f'PERMISSION_DENIED "{bucket.url(key)}" cannot be read')
            assert "Check the credentials" in said

    def test_a_watch_serves_only_whole_versions(self, client, bucket, key, add, tmp_path):
        add("1", 1)
        assert client.watch(bucket.url(key)) == "1 1.0"
        files = [path for path in scaled(tmp_path / "new", 2).rglob("*") if path.is_file()]
        for file in sorted(files, key=lambda path: path.name == "factor.txt"):
            client.await_polls(3)
            assert client.ask("call") == "1 1.0"
            bucket.put(f"{key}/2/{file.relative_to(tmp_path / 'new')}", file.read_bytes())
        client.await_answer("2 2.0")
        bucket.put(
            f"{key}/7.tar.gz", packed(scaled(tmp_path / "seven/saved_model/1", 7).parents[1])
        )
        client.await_answer("7 7.0")
        until(lambda: len(client.leftovers()) == 1)  # only the served version keeps its files
        bucket.put(f"{key}/7.tar.gz", packed(scaled(tmp_path / "again", 8)))
        client.await_answer("7 8.0")
        bucket.remove(f"{key}/7.tar.gz")
        client.await_answer("2 2.0")
        assert client.ask("pin", 1) == "1 1.0"

    def test_an_idle_poll_of_100_versions_makes_three_requests(self, client, bucket, key, add):
        for number in range(1, 100):
            bucket.put(f"{key}/{number}{'.zip' if number % 2 else '/saved_model.pb'}", b"old")
        add("100", 3)
        assert client.watch(bucket.url(key)) == "100 3.0"
        listed = re.findall(r"m\d+/(\d+)", " ".join(bucket.proxy.requests).replace("%2F", "/"))
        assert set(listed) - {"99"} == {"100"}
        client.await_polls(2)
        bucket.proxy.reset()
        client.await_polls(12)
        assert len(bucket.proxy.requests) <= 3 * (12 + 1)
        bucket.put(f"{key}/100/assets.extra/tf_serving_warmup_requests", b"damaged")
        until(lambda: "Rejected version 100" in client.ask("status"))
        assert client.ask("call") == "100 3.0"

    def test_a_watch_outlasts_an_outage_and_says_so(self, client, bucket, key, add):
        add("1", 1)
        client.watch(bucket.url(key))
        bucket.proxy.fail(400)
        until(lambda: "cannot be read" in client.ask("status"))
        add("2", 2)
        assert client.ask("call") == "1 1.0"
        bucket.proxy.reset()
        client.await_answer("2 2.0")
        assert "Problem" not in (status := client.ask("status"))
        assert "Rejected" not in status


class Slow(Steps):
    def test_a_watch_says_that_its_store_hangs(self, client, bucket, key, add):
        add("1", 1)
        client.watch(bucket.url(key))
        bucket.proxy.fail("stall", "delimiter")
        until(lambda: "has not answered for over 5 s" in client.ask("status"))
        assert client.ask("call") == "1 1.0"
        add("2", 2)
        bucket.proxy.reset()
        client.await_answer("2 2.0")

    def test_a_watch_of_a_store_that_hangs_begins_in_time_or_not_at_all(self, client, bucket, key):
        bucket.proxy.fail("stall", "delimiter")
        said = client.watch(bucket.url(key), 2)
        assert said.startswith("DEADLINE_EXCEEDED")
        assert "did not answer within the time limit of 2 s" in said

    def test_a_version_that_is_overwritten_is_not_served_half_new(self, client, bucket, key, add):
        add("1", 1)
        client.watch(bucket.url(key))
        bucket.put(f"{key}/1/assets/factor.txt", b"2\n")
        client.await_polls(8)
        assert client.ask("call") == "1 1.0"
        bucket.put(f"{key}/1/assets/factor.txt", b"3\n")
        client.await_answer("1 3.0")

    def test_a_download_that_is_always_cut_fails(self, client, bucket, key, add):
        add("1", 7, padding=1 << 21)
        fail_downloads(bucket, "cut")
        assert client.load(bucket.url(key), 40).startswith(("UNAVAILABLE", "DEADLINE_EXCEEDED"))

    def test_a_kill_leaves_nothing_half_written(self, client, start, bucket, key, add, tmp_path):
        add("1", 7, padding=1 << 20)
        fail_downloads(bucket, "stall")
        (killed := start(tmp_path / "home")).send("load", bucket.url(key), 120)
        until(lambda: any("padding" in request for request in downloads(bucket)))
        killed.process.kill()
        killed.close()
        assert killed.cached() == []
        bucket.proxy.reset()
        again = start(tmp_path / "home")
        until(lambda: again.load(bucket.url(key)) == "1 7.0" and not again.leftovers())
        again.close()
