"""The quickest peer or baseline for a job of `benchmarks.verbs`, on that job's own input."""

import time

import callfront as cf
from benchmarks.timing import seconds
from benchmarks.verbs_jobs import JOBS


def plain_profile(bank):
    from benchmarks import qsp

    rows = [qsp.from_text("".join(map(str, row)) for row in part) for part in (bank.target, bank.sources)]
    return lambda: qsp.profile(*rows)


def blahut_arimoto(task, verifications, success):
    from benchmarks import frontier_baselines

    return lambda: frontier_baselines.blahut_arimoto(task.prior, task.accept, verifications, success, seconds=1)


def plain_design(task, verifications, success, designed):
    from benchmarks.price_baseline import best_at, corners

    prior, covers = task.prior.tolist(), [1 << world for world in range(len(task))]
    return lambda: corners(lambda rate: best_at(prior, covers, None, verifications, True, rate), success)


def every_subcode(code):
    from benchmarks.spectra import baseline

    return lambda: baseline(code, 0, len(code))


def plain_schedules(oracle, rounds):
    from benchmarks.schedule_reference import compare

    return lambda: compare(oracle.pairs, rounds, oracle.tau, oracle.weights, oracle.probs)


# The job, the size at which the peer is still quick, and the peer.
PEERS = {
    "profile: bank": ("small", plain_profile),
    "frontier: table": ("typical", blahut_arimoto),
    "price: design": ("typical", plain_design),
    "spectra": ("typical", every_subcode),
    "schedule": ("small", plain_schedules),
}


def peer_seconds(index, paths, clock):
    job = JOBS[index]
    work = PEERS[job.name][1](*map(cf.load, paths), **job.options)
    return seconds(work, 0.1, clock=getattr(time, clock))
