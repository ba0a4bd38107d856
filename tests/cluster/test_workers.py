"""A real scheduler and its worker processes on loopback, and the standard executors."""

import multiprocessing
import signal
import socket
import sys
import threading
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from distributed import Client

import callfront as cf
from benchmarks.long_jobs import bank, matrix, task
from benchmarks.loopback import Loopback
from callfront.search import worker
from callfront.search.cluster import Cluster
from callfront.search.driver import Driver


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Loopback(tmp_path_factory.mktemp("dask")) as started:
        started.workers = [started.add_worker(), started.add_worker()]
        with Client(started.address, set_as_default=False) as started.client:
            started.client.wait_for_workers(2, timeout=120)
            yield started


class Sent(list):
    """For each batch that left, whether a worker had asked for the problem."""

    def after_fourth(self):
        pass


@pytest.fixture
def sent(monkeypatch):
    batches, submit = Sent(), Cluster.submit

    def noted(cluster, problem, states, asked):
        future = submit(cluster, problem, states, asked)
        batches.append(asked)
        if len(batches) == 4:
            batches.after_fourth()
        return future

    monkeypatch.setattr(Cluster, "submit", noted)
    return batches


def test_results_equal_the_local_ones(spreadable, jobs, local, cluster, sent, caplog):
    assert local(spreadable).status == "optimal"
    assert jobs[spreadable](executor=cluster.client).to_json() == local(spreadable).to_json()
    assert sent and not any(sent) and "cluster failed" not in caplog.text
    assert not any(cluster.client.run(eval, "len(__import__('callfront').search.worker._problems)").values())


def test_the_command_takes_an_address(cluster, command, tmp_path, sent):
    bank(8, 16, 64).save(file := tmp_path / "bank.json")
    far = command("profile", file, "--json", "--cluster", cluster.address, "--checkpoint", tmp_path / "saved")
    assert far.status == 0 and sent and far.json == command("profile", file, "--json").json


def test_a_search_stopped_on_a_cluster_resumes_without_one(cluster, jobs, local, slices, tmp_path):
    for name in ("weights", "tree"):
        slices.merged, slices.at = 0, 10
        assert jobs[name](executor=cluster.client, checkpoint=tmp_path / name).status == "bounded"
        assert jobs[name](checkpoint=tmp_path / name).upper == local(name).upper


@pytest.mark.parametrize("name", ["bank plan", "tree"])  # One merges its slices in order, and one as they come.
def test_a_worker_killed_in_mid_search_changes_nothing(name, cluster, jobs, local, sent, caplog):
    if len(cluster.workers) < 2:
        cluster.workers.append(cluster.add_worker())
        cluster.client.wait_for_workers(2, timeout=120)
    sent.after_fourth = lambda: cluster.workers.pop().kill()
    assert jobs[name](executor=cluster.client).to_json() == local(name).to_json()
    assert len(cluster.workers) == 1 and "cluster failed" not in caplog.text


def test_a_worker_that_lacks_the_problem_asks_for_it(jobs, local, sent):
    sent.after_fourth = lambda: worker.forget(list(worker._problems))
    with ThreadPoolExecutor(1) as pool:
        assert jobs["bank plan"](executor=pool) == local("bank plan")
    assert any(sent) and not all(sent)


def test_a_worker_of_several_threads_shares_one_memo(jobs, local):
    with ThreadPoolExecutor(3) as pool:
        for name in ("tree", "tree with lists"):
            assert jobs[name](executor=pool).to_json() == local(name).to_json()


def test_a_process_pool_that_breaks_leaves_the_rest_to_this_machine(jobs, local, sent, caplog):
    job, expected = jobs["bank plan"], local("bank plan")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert job(executor=pool) == expected and not caplog.text
        sent.clear()
        sent.after_fourth = lambda: next(iter(pool._processes.values())).kill()
        assert job(executor=pool) == expected
    assert caplog.text.count("going on without it") == 1


def test_a_ctrl_c_that_also_reaches_the_workers_keeps_the_bounds():
    class InterruptedPool(ThreadPoolExecutor):
        def submit(self, *_):
            signal.raise_signal(signal.SIGINT)
            (future := Future()).set_exception(KeyboardInterrupt())
            return future

    with pytest.raises(cf.Interrupted) as caught:
        cf.schedule_table([cf.Oracle.named("straddling", 4)], executor=InterruptedPool(1))
    assert caught.value.result.stopped == "interrupted"


@pytest.mark.posix
def test_ctrl_c_does_not_wait_for_a_scheduler_that_is_slow_to_answer(monkeypatch):
    returned = threading.Event()

    def slow(_):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        returned.wait(60)
        raise cf.InputError("no answer")

    monkeypatch.setattr("callfront.search.cluster._connected", slow)
    with Driver() as driver:
        driver.spread("an address", None, "test", None)
    returned.set()
    assert driver.stopped == "interrupted" and not driver.clustered


def reciprocal(number, _):
    return 1 / number


def test_a_map_keeps_its_order_and_raises_a_jobs_error():
    with ThreadPoolExecutor(3) as pool, Driver() as driver:
        driver.spread(pool, None, "test", None)
        assert driver.map(reciprocal, range(1, 40)) == [1 / number for number in range(1, 40)]
        with pytest.raises(ZeroDivisionError):
            driver.map(reciprocal, [1, 0])


def out_of_time(_, driver):
    driver.reserve(3600)
    return driver.should_stop()


def test_a_job_that_is_cut_short_on_a_worker_stops_the_map():
    with ThreadPoolExecutor(1) as pool, Driver(600) as driver:
        driver.spread(pool, None, "test", None)
        assert driver.map(out_of_time, [0]) == [True] and driver.stopped == "time limit"


def test_no_workers_and_workers_of_another_version_are_refused(tmp_path, monkeypatch, command):
    (other := tmp_path / "callfront-0.0.1.dist-info").mkdir()
    (other / "METADATA").write_text("Metadata-Version: 2.1\nName: callfront\nVersion: 0.0.1\n")
    bank(2, 2, 5).save(file := tmp_path / "bank.json")
    with Loopback(tmp_path) as old, Client(old.address, set_as_default=False) as client:
        with monkeypatch.context() as hurried, pytest.raises(cf.InputError, match="no workers; start one"):
            hurried.setattr("callfront.search.cluster._CONNECTING", 0.1)
            cf.profile(bank(2, 2, 5), executor=client)
        old.add_worker(PYTHONPATH=str(tmp_path))
        client.wait_for_workers(1, timeout=120)
        assert command("profile", file, "--cluster", old.address).refused("has callfront 0.0.1", "same version")
        # An executor can be asked only through its tasks, as can a worker that joins later.
        with pytest.raises(cf.InputError, match=r"a worker has callfront 0\.0\.1"):
            cf.schedule_table(executor=client.get_executor())


def test_an_unreachable_scheduler_gives_one_line(command, tmp_path, monkeypatch):
    monkeypatch.setattr("callfront.search.cluster._CONNECTING", 0.3)
    monkeypatch.setattr("callfront.search.cluster._GREETING", 1)
    bank(2, 2, 5).save(file := tmp_path / "bank.json")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        assert command("profile", file, "--cluster", address).refused("no Dask scheduler answers", address)
        reserved.listen()  # Now it takes the connection, and says nothing.
        assert command("profile", file, "--cluster", address).refused("no Dask scheduler answers", address)
        assert command("profile", file, "--cluster", f"pigeon://{address}").refused("no scheduler's address")
        assert command("profile", file, "--cluster", " ").refused("address is empty")
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert command("profile", file, "--cluster", address).refused("pip install", "[cluster]")


@pytest.mark.parametrize(
    "run",
    [
        lambda **how: cf.plan(bank(2, 2, 5), method="greedy", **how),
        lambda **how: cf.plan(task(20, 3), calls=2, thorough=True, **how),
        lambda **how: cf.plan(cf.Task([1, 1], false_accept=0.1), calls=1, verifications=1, **how),
        lambda **how: cf.price(task(20, 3), **how),
        lambda **how: cf.price(task(40, 3), folds="auto", **how),
        lambda **how: cf.schedule(cf.Oracle.named("biased"), batches=[6, 6], **how),
        lambda **how: cf.schedule(cf.Oracle.named("biased"), 3, sampler="all", **how),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(run, tmp_path):
    with ThreadPoolExecutor(1) as pool, pytest.raises(cf.InputError, match="cannot be spread"):
        run(executor=pool)
    with pytest.raises(cf.InputError, match="cannot be resumed"):
        run(checkpoint=tmp_path / "saved")
    assert not list(tmp_path.iterdir())


def test_searches_that_only_resume_refuse_an_executor(jobs):
    for name in ("list", "noisy tree"):
        with ThreadPoolExecutor(1) as pool, pytest.raises(cf.InputError, match="cannot be spread"):
            jobs[name](executor=pool)
    with pytest.raises(cf.InputError, match="executor is 4; give"):
        cf.weights(matrix(3, 6), executor=4)


def test_an_experiment_runs_its_models_on_the_workers(sent, tmp_path):
    pytest.importorskip("torch")
    asked = {"only": "*d8-b[01]", "steps": 2, "batch": 4, "secrets": 1}
    with ThreadPoolExecutor(1) as pool:
        far = cf.experiment("posterior", folder=tmp_path, executor=pool, **asked)
    assert len(sent) == len(list(tmp_path.iterdir())) == 2
    assert far.to_json() == cf.experiment("posterior", threads=1, **asked).to_json()
