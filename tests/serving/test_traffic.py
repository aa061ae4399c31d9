"""What keeps memory level under changing shapes and many threads. `make soak` measures that."""

from pathlib import Path

import pytest

from gateway._tf import kernel_caches
from support.models import model
from support.processes import python

ONEDNN = {"TF_ENABLE_ONEDNN_OPTS": 1}

# A thread's LRUCache<MklPrimitive> ends in the length of its list, and its guard follows.
_CACHES = """
    import ctypes, sys, threading, numpy as np, gateway
    from gateway._tf import wheel

    loaded = gateway.load(sys.argv[1], run_on=sys.argv[2])
    library = ctypes.CDLL(str(wheel.find().library))
    name = "_ZZN10tensorflow19MklPrimitiveFactoryIfE11GetLRUCacheEvE10lru_cache_"

    def cached_after(sizes):
        for rows in sizes:
            y = loaded(x=np.ones((rows, 64), np.float32))["y"]
            assert np.allclose(y, want, atol=1e-5)
        guard = ctypes.c_size_t.in_dll(library, name.replace("_ZZ", "_ZGVZ"))
        return ctypes.c_size_t.from_address(ctypes.addressof(guard) - 8).value

    def in_threads(count, sizes):
        found, turn, done = [], threading.Lock(), threading.Barrier(count)

        def call(number):
            with turn:
                found.append(cached_after(sizes(number)))
            done.wait()

        threads = [threading.Thread(target=call, args=(n,)) for n in range(count)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert len(found) == count
        return found

    want = loaded(x=np.ones((1, 64), np.float32))["y"]
"""


def test_a_thread_keeps_a_few_shapes_of_onednns_primitives():
    code = _CACHES + "    print(*in_threads(1, lambda _: range(2, 120)), loaded._plan.primitives)"
    done = python(code, model("traffic/ranker"), "caller", env=ONEDNN)
    cached, allowed = map(int, done.stdout.split())
    assert cached == 64 + allowed < 128


@pytest.mark.parametrize("run_on", ["auto", "caller"])
def test_many_threads_share_one_budget_of_primitives(run_on):
    code = (
        _CACHES
        + """
    import os
    few = 4 * max(len(os.sched_getaffinity(0)), 2)
    found = in_threads(few + 60, lambda number: range(100 + 2 * number, 102 + 2 * number))
    print(sum(found[few:]))
    """
    )
    cached = int(python(code, model("traffic/ranker"), run_on, env=ONEDNN).stdout)
    assert cached == 0 if run_on == "auto" else 0 < cached <= 128


def test_the_user_may_give_every_cache_more_room(monkeypatch):
    ops = {"MatMul": 50, "Softmax": 10, "AddV2": 99}
    for given, thread, openvino in ("128", 181, 128), ("1000", 180 + 872, 1000), ("x", 181, 128):
        monkeypatch.setenv("ONEDNN_PRIMITIVE_CACHE_CAPACITY", given)
        assert kernel_caches.for_each_thread(ops) == thread
        assert list(map(int, kernel_caches.for_openvino(ops).values())) == [openvino, 180]


@pytest.mark.long
def test_xlas_code_is_freed_before_the_process_runs_out_of_memory_maps():
    limit = int(Path("/proc/sys/vm/max_map_count").read_text())
    if limit > 2**21:
        pytest.skip("the limit cannot be approached here")
    code = """
        import mmap, sys, numpy as np, gateway
        from concurrent.futures import ThreadPoolExecutor

        def maps():
            return open("/proc/self/maps").read().count("\\n")

        gateway.load(sys.argv[1]).close()
        count = int(sys.argv[2]) - maps() - 2500
        taken = [mmap.mmap(-1, 1, mmap.MAP_PRIVATE, prot=1 + n % 2 * 2) for n in range(count)]
        assert maps() > int(sys.argv[2]) - 3000
        idle, busy = gateway.load(sys.argv[1]), gateway.load(sys.argv[1])

        def is_right(loaded, rows):
            return loaded(x=np.full((rows, 64), rows, np.float32))["y3"] == rows + 3

        assert all(is_right(idle, rows) for rows in range(1, 25))
        with ThreadPoolExecutor(3) as pool:
            assert all(pool.map(is_right, [busy] * 120, range(1, 121)))
        print(is_right(idle, 1), is_right(busy, 1))
    """
    done = python(code, model("traffic/compiled"), limit)
    assert done.stdout == "True True\n"
