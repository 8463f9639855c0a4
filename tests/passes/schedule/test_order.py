"""The order of operators, against every order that works."""

import random

import networkx as nx
import pytest

from passes.schedule.order import Job, best_order


def peak(jobs, sizes, kept, order):
    def live_at(time):
        born = {0, *(value for job in order[: time + 1] for value in jobs[job].writes)}
        wanted = {*kept, *jobs[order[time]].writes, *(value for job in order[time:] for value in jobs[job].reads)}
        return sum(sizes[value] for value in born & wanted)

    return max(map(live_at, range(len(order))))


@pytest.mark.parametrize("seed", range(20))
def test_a_small_graph_gets_its_lowest_peak(seed):
    rng = random.Random(seed)
    jobs = [Job({rng.randint(0, i), rng.randint(0, i)}, [i + 1]) for i in range(7)]
    sizes, kept = [rng.randint(1, 99) for _ in range(8)], [7]
    waits = nx.DiGraph([(value - 1, i) for i, job in enumerate(jobs) for value in job.reads])
    orders = [order[1:] for order in nx.all_topological_sorts(waits)]
    chosen = best_order(jobs, sizes, kept)
    assert chosen in orders
    assert peak(jobs, sizes, kept, chosen) == min(peak(jobs, sizes, kept, order) for order in orders)


def test_jobs_that_share_state_keep_their_order():
    free = [Job([0], [1]), Job([0], [2]), Job([2], [3]), Job([1, 3], [4])]
    bound = [Job([0], [1], ["state"]), Job([0], [2], ["state"]), *free[2:]]
    assert best_order(free, [1, 50, 99, 1, 1], [4]) == [1, 2, 0, 3]
    assert best_order(bound, [1, 50, 99, 1, 1], [4]) == [0, 1, 2, 3]


def test_an_unrolled_lstm_takes_one_step_at_a_time():
    """The file projects every step's input first. Running a small job early always looks cheaper than going on."""
    sizes, jobs = [490], []

    def job(size, *reads):
        jobs.append(Job(reads, [len(sizes)]))
        sizes.append(size)
        return len(sizes) - 1

    projected = [job(472, job(10, 0)) for _ in range(40)]
    hidden = cell = job(118, 0)
    for each in projected:
        gates = job(472, job(472, each, job(472, hidden)))
        keep, take, new, show = (job(118, gates) for _ in range(4))
        cell = job(118, job(118, keep, cell), job(118, take, new))
        hidden = job(118, show, job(118, cell))
    assert peak(jobs, sizes, [hidden], best_order(jobs, sizes, [hidden])) <= 490 + 3 * 472 + 118
