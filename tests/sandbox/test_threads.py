"""Threads take turns, each on a stack of its own. A test gets its native result, the same in every run."""

import pytest

from tests.sandbox.samples import PASSING, outcomes, project, result_of

IMPORTS = """
    import asyncio, contextvars, copy, os, queue, signal, sqlite3, sys, threading, time, weakref, pytest
    from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, as_completed, wait
    from threading import Barrier, Event, Lock, RLock, Semaphore, Thread, Timer

    def run(*targets):
        threads = [Thread(target=target) for target in targets]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
"""

AS_NATIVE = """
    def test_life_of_a_thread():
        seen = []
        thread = Thread(target=lambda: seen.append((threading.current_thread(), threading.get_ident())))
        thread.start()
        thread.join()
        assert seen == [(thread, thread.ident)] and thread.ident != threading.get_ident()
        assert not thread.is_alive() and thread not in threading.enumerate()
        assert threading.current_thread() is threading.main_thread()
        pytest.raises(RuntimeError, thread.start)

    def test_pool():
        with ThreadPoolExecutor(3, "pool") as pool:
            assert list(pool.map(abs, range(0, -500, -1))) == list(range(500))
            futures = [pool.submit(divmod, 6, n) for n in (0, 2)]
            assert len(list(as_completed(futures))) == len(wait(futures).done) == 2
            pytest.raises(ZeroDivisionError, futures[0].result)
            assert pool.submit(lambda: threading.current_thread().name).result().startswith("pool_")
            assert pool.submit(lambda: pool.submit(int, "7").result()).result() == 7
            last = pool.submit(time.sleep, 0.01)
        assert last.done()
        pytest.raises(RuntimeError, pool.submit, int)

    def test_a_worker_keeps_its_state():
        local = threading.local()
        with ThreadPoolExecutor(1, initializer=lambda: setattr(local, "seen", [])) as pool:
            for n in 1, 2: pool.submit(lambda: local.seen.append(n)).result()
            assert pool.submit(lambda: local.seen).result() == [1, 2]
        assert not hasattr(local, "seen")

    def test_a_failed_initializer_breaks_the_pool():
        with ThreadPoolExecutor(1, initializer=lambda: 1 / 0) as pool:
            pytest.raises(BrokenExecutor, pool.submit(int).result)

    def test_asyncio():
        name = contextvars.ContextVar("name")
        async def inner(): return asyncio.current_task()
        async def main():
            name.set("main")
            task = asyncio.current_task()
            assert await asyncio.gather(*(asyncio.to_thread(abs, -n) for n in (1, 2))) == [1, 2]
            assert await asyncio.to_thread(name.get) == "main"
            assert await asyncio.get_running_loop().run_in_executor(None, name.get, "none") == "none"
            with ThreadPoolExecutor() as pool:
                assert pool.submit(asyncio.run, inner()).result() is not task is asyncio.current_task()
        asyncio.run(main())

    def test_a_lock_that_is_held_while_asleep():
        lock, total = Lock(), [0]
        def add():
            with lock:
                before = total[0]
                time.sleep(0.001)
                total[0] = before + 1
        run(*[add] * 200)
        assert total == [200]

    def test_locks_belong_to_their_threads():
        lock, got = RLock(), []
        with lock, lock:
            run(lambda: got.append(lock.acquire(timeout=0.01)))
        assert got == [False]

    def test_the_replacements_pass_for_the_real_ones():
        class Clock: sleep = time.sleep
        Clock().sleep(0)
        assert copy.deepcopy(time.sleep) is time.sleep and time.sleep.__name__ == "sleep"
        assert isinstance(Lock(), __import__("_thread").LockType)
        pytest.raises(TypeError, copy.copy, Lock())

    def test_a_consumer_that_starts_first():
        items, got = queue.SimpleQueue(), []
        run(lambda: got.extend(iter(items.get, None)), lambda: [items.put(n) for n in (1, 2, None)])
        assert got == [1, 2]

    def test_a_worker_that_never_ends():
        items, got = queue.Queue(), []
        def work():
            while True:
                got.append(items.get())
                items.task_done()
        Thread(target=work, daemon=True).start()
        items.put(1)
        items.join()
        assert got == [1]

    def test_barrier():
        barrier, places = Barrier(10), []
        run(*[lambda: places.append(barrier.wait())] * 10)
        assert sorted(places) == list(range(10))

    def test_timers():
        fired = []
        timers = [Timer(seconds, fired.append, [seconds]) for seconds in (0.2, 0.01, 60)]
        for timer in timers: timer.start()
        time.sleep(0.02)
        timers[2].cancel()
        for timer in timers: timer.join()
        assert fired == [0.01, 0.2]

    def test_a_watchdog_that_is_cancelled_in_time():
        (timer := Timer(0.9, (fired := Event()).set)).start()
        time.sleep(0.01)
        timer.cancel()
        timer.join()
        assert not fired.is_set()

    def test_polling():
        for pause in (lambda: time.sleep(0.01)), int, __import__("unittest.mock").mock.Mock():
            done = []
            Thread(target=done.append, args=[1]).start()
            while not done: pause()

    def test_spinning_for_a_later_thread():
        done = []
        def spin():
            while not done: pass
        run(spin, lambda: done.append(1))

    def test_a_heartbeat_that_nobody_waits_for():
        def beat():
            while True: time.sleep(0.01)
        Thread(target=beat, daemon=True).start()

    def test_taking_turns():
        ping, pong = queue.Queue(), queue.Queue()
        def echo():
            while True: pong.put(ping.get())
        Thread(target=echo, daemon=True).start()
        for n in 1, 2:
            ping.put(n)
            assert pong.get() == n

    @pytest.mark.parametrize("pause", [lambda: time.sleep(0.01), int], ids=["sleep", "spin"])
    def test_running_until_stopped(pause):
        stop = Event()
        def work():
            while not stop.is_set(): pause()
        (thread := Thread(target=work)).start()
        time.sleep(0.05)
        stop.set()
        thread.join()

    def test_held_at_a_gate():
        started, gate, done = Event(), Event(), []
        (thread := Thread(target=lambda: (started.set(), gate.wait(), done.append(1)))).start()
        started.wait()
        gate.set()
        thread.join(0.2)
        assert done

    def test_time_saved():
        began = time.monotonic()
        with ThreadPoolExecutor(4) as pool: list(pool.map(time.sleep, [0.2] * 4))
        assert time.monotonic() - began < 0.7

    def test_giving_up_on_a_task():
        with ThreadPoolExecutor() as pool, pytest.raises(TimeoutError):
            pool.submit(time.sleep, 0.3).result(0.01)

    def test_a_loop_in_another_thread():
        loop = asyncio.new_event_loop()
        Thread(target=loop.run_forever, daemon=True).start()
        for _ in 1, 2: asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result()

    def test_a_lock_goes_to_whoever_waits():
        lock, stop = Lock(), Event()
        def hog():
            while not stop.is_set():
                with lock: time.sleep(0.001)
        Thread(target=hog).start()
        with lock: stop.set()

    def test_a_thread_has_its_own_exception_and_frees_its_local_data():
        local, seen = threading.local(), []
        def work():
            local.event = Event()
            seen.extend([sys.exception(), weakref.ref(local.event)])
        try: 1 / 0
        except ZeroDivisionError: run(work)
        assert seen[0] is seen[1]() is None

    def test_a_module_is_not_seen_half_imported(tmp_path, monkeypatch):
        (tmp_path / "slow.py").write_text("import time; time.sleep(0.01); VALUE = 1")
        monkeypatch.syspath_prepend(tmp_path)
        with ThreadPoolExecutor() as pool:
            assert list(pool.map(lambda _: __import__("slow").VALUE, "ab")) == [1, 1]

    def test_a_database_belongs_to_its_thread():
        own, shared = sqlite3.connect(":memory:"), sqlite3.connect(":memory:", check_same_thread=False)
        with ThreadPoolExecutor() as pool:
            for use in own.execute, own.cursor().execute, own.execute("select 0").execute:
                pytest.raises(sqlite3.ProgrammingError, pool.submit(use, "select 1").result)
            assert pool.submit(lambda: shared.execute("select 1").fetchall()).result() == [(1,)]
        assert own.execute("select 1").fetchall() == [(1,)]

    def test_a_writer_waits_for_the_database(tmp_path):
        def write():
            (database := sqlite3.connect(tmp_path / "db")).execute("insert into t values (1)")
            time.sleep(0.01), database.commit(), database.close()
        (own := sqlite3.connect(tmp_path / "db")).execute("create table t (n)")
        run(write, write)
        assert own.execute("select count(*) from t").fetchone() == (2,)

    def test_signals_belong_to_the_main_thread():
        with ThreadPoolExecutor() as pool:
            pytest.raises(ValueError, pool.submit(signal.signal, signal.SIGTERM, print).result)
        Timer(0.01, os.kill, [os.getpid(), signal.SIGINT]).start()
        pytest.raises(KeyboardInterrupt, Event().wait)

    def test_giving_up_on_a_task_of_few_but_slow_steps():
        def slow():
            for _ in range(1000):
                if not stop.is_set(): sorted(range(200_000))
        stop = Event()
        with ThreadPoolExecutor() as pool:
            pytest.raises(TimeoutError, pool.submit(slow).result, 0.1)
            stop.set()

    def test_a_recursion_without_end_in_a_thread():
        class Endless:
            def __repr__(self): return repr(self)
        with ThreadPoolExecutor() as pool: pytest.raises(RecursionError, pool.submit(repr, Endless()).result)
"""

NOTE = "Threads took turns in a fixed order, so a race between them may not have shown."


@pytest.mark.slow
async def test_threads_work_as_they_do_natively_with_a_note(runner):
    run = await runner.run_tests(project(IMPORTS + AS_NATIVE))
    assert [(result.name, result.message) for result in run.results if not result.passed] == []
    assert run.passing == AS_NATIVE.count("def test_") + 1
    assert run.notes[0] == NOTE


async def test_threads_that_race_take_the_same_turns_in_a_fresh_and_in_a_rewound_worker(runner):
    source = """
    def test_race():
        seen = []
        def count():
            for n in range(500_000): seen.append(threading.get_ident())
        Thread(target=Event().wait, daemon=True).start()
        run(count, count)
        pytest.fail(str([n for n in range(1, len(seen)) if seen[n] != seen[n - 1]]))
    """
    runs = [await runner.run_tests(project(IMPORTS + source), fresh=fresh) for fresh in (False, False, True)]
    [message] = {run.results[0].message for run in runs}
    assert message.count(",") > 3


async def test_a_deadlock_is_named_at_once_and_cannot_be_caught(runner):
    source = """
    def test_deadlock():
        def other():
            with lock: pass
        with (lock := Lock()), pytest.raises(BaseException): run(other)
    def test_next(): pass
    """
    run = await runner.run_tests(project(IMPORTS + source, timeout=1000))
    assert outcomes(run) == {"test_deadlock": "timeout", "test_next": "passed"}
    assert run.results[0].message.splitlines() == [
        "Deadlock: every thread waits for something that only another could do.",
        "MainThread waits at test_it.py:8 in run: for thread in threads: thread.join()",
        "Thread-1 (other) waits at test_it.py:12 in other: with lock: pass",
    ]


@pytest.mark.slow
@pytest.mark.slowdown(1)
async def test_a_bug_is_still_a_bug_in_a_thread(runner):
    source = """
    def test_wrong():
        with ThreadPoolExecutor(2) as pool: assert list(pool.map(abs, [-1, -2])) == [1, 3]
    def test_wrong_after_a_nap():
        with ThreadPoolExecutor(2) as pool: assert list(pool.map(time.sleep, [0.1] * 4)) == []
    def test_wrong_beside_an_idle_worker():
        done = Event()
        Thread(target=lambda: (done.set(), Event().wait()), daemon=True).start()
        assert not done.wait()
    def test_not_done():
        future = ThreadPoolExecutor().submit(Event().wait)
        time.sleep(0.01)
        assert future.done()
    @pytest.fixture
    def worker():
        stop, started = Event(), Event()
        (thread := Thread(target=lambda: (started.set(), stop.wait()))).start()
        yield started.wait()
        stop.set()
        thread.join()
    def test_wrong_beside_a_fixtures_thread(worker): assert 1 == 2
    @pytest.mark.filterwarnings("error")
    def test_unhandled(): run(lambda: 1 / 0)
    """
    endless = """
    def test_endless():
        def spin():
            while True: pass
        run(spin, spin)
    """
    run = await runner.run_tests(project(IMPORTS + endless + source, timeout=2))
    assert list(outcomes(run).values()) == ["timeout"] + ["failed"] * 6
    assert not any("sandbox" in result.message for result in run.results)
    assert "ZeroDivisionError" in result_of(run, "test_unhandled").message


async def test_a_runner_like_the_pages_starts_a_job_again_once_it_turns_out_to_need_threads(
    runner, monkeypatch
):
    monkeypatch.setattr(runner, "multitasking", False)
    assert (await runner.run_tests(project(PASSING))).green and not runner.multitasking
    run = await runner.run_tests(
        project(IMPORTS + "    def test_first(): pass\n    def test_next(): run(int)")
    )
    assert (run.passing, runner.multitasking) == (2, True)


async def test_a_script_sees_its_threads_to_their_end(runner):
    code = "import threading; threading.Timer(0.1, print, ['late']).start()"
    assert await runner.run_python(project(""), code) == "late\n"
