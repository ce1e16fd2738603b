"""Samplers and loaders."""

import itertools
import json
import os
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

import tenon

SHUFFLES = [True, False, "blocks"]


def flat(batches):
    return [int(it) for batch in batches for it in batch]


def ranks(rows, batch_size, world_size, **options):
    return [tenon.Sampler(rows, batch_size, rank=it, world_size=world_size, **options) for it in range(world_size)]


@pytest.fixture
def numbers(tmp_path):
    np.save(tmp_path / "numbers.npy", np.arange(20_000))
    return tenon.Table(tmp_path / "numbers.npy", tenon.Context({"table_base_window": "400k"}))


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_each_row_comes_once_and_every_rank_gets_as_many_batches(shuffle):
    draw = random.Random(0)
    for _ in range(150):
        rows, size, world = (
            draw.choice([draw.randrange(40), draw.randrange(5000)]),
            draw.randint(1, 70),
            draw.randint(1, 9),
        )
        drops = draw.random() < 0.3
        samplers = ranks(rows, size, world, shuffle=shuffle, seed=draw.getrandbits(64), drop_last=drops)
        epochs = [list(it) for it in samplers]
        assert {len(it) for it in epochs} == {len(samplers[0])}
        ids, sizes = sorted(flat(itertools.chain(*epochs))), {len(it) for it in itertools.chain(*epochs)}
        if drops:
            assert sizes <= {size} and len(set(ids)) == len(ids) == rows - rows % (size * world)
        else:
            assert ids == list(range(rows)) and max(sizes, default=0) <= size
            assert 0 not in sizes or rows < world or size == 1


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_a_state_resumes_with_other_ranks_and_another_batch_size(shuffle):
    draw = random.Random(1)
    for _ in range(40):
        rows, state, seen = draw.randint(1, 3000), None, []
        order = flat(tenon.Sampler(rows, 7, shuffle=shuffle, seed=5))
        while len(seen) < rows:
            samplers, steps = (
                ranks(rows, draw.randint(1, 50), draw.randint(1, 5), shuffle=shuffle, seed=5),
                draw.randint(1, 9),
            )
            for sampler in samplers:
                if state:
                    sampler.load_state_dict(json.loads(state))
                    sampler.set_epoch(0)
                seen += flat(itertools.islice(sampler, steps))
            (state,) = {json.dumps(it.state_dict()) for it in samplers}
            assert sorted(seen) == sorted(order[: len(seen)])


def test_each_whole_pass_is_the_next_epoch():
    sampler = tenon.Sampler(100, 30)
    next(iter(sampler))
    first, second, third = flat(sampler), flat(itertools.islice(sampler, 4)), flat(sampler)
    assert len({*map(tuple, [first, second, third])}) == 3 and sampler.state_dict()["epoch"] == 3
    for epoch, order in enumerate([first, second, third]):
        sampler.set_epoch(epoch)
        assert flat(sampler) == order
    assert flat(tenon.Sampler(100, 30, seed=1)) not in (first, second)


@pytest.mark.parametrize("shuffle", [True, "blocks"])
def test_a_trillion_rows_resume_at_their_end(shuffle):
    sampler = tenon.Sampler(10**12, 256, shuffle=shuffle)
    sampler.load_state_dict({**sampler.state_dict(), "position": 10**12 - 300})
    last = flat(sampler)
    assert len(set(last)) == 300 and max(last) - min(last) > 10**11 and len(sampler) == 10**12 // 256


def test_every_order_of_a_few_rows_is_as_likely():
    sampler, counts = tenon.Sampler(4, 4), {}
    for _ in range(12_000):
        order = tuple(flat(sampler))
        counts[order] = counts.get(order, 0) + 1
    assert len(counts) == 24 and sum((it - 500) ** 2 / 500 for it in counts.values()) < 50


def test_with_blocks_each_rank_reads_long_runs_of_its_own():
    for sampler in ranks(1_000_000, 64, 4, shuffle="blocks"):
        batches = list(itertools.islice(sampler, 400))
        assert len({it // 10_000 for it in batches[0]}) >= 4
        assert np.count_nonzero(np.diff(np.sort(flat(batches))) != 1) < 16


def test_the_order_for_a_seed_is_that_of_every_release():
    frozen = [
        it for file in Path(__file__).parents[1].glob("released/*/orders.json") for it in json.loads(file.read_text())
    ]
    assert frozen
    for case in frozen:
        sampler = tenon.Sampler(**case["arguments"])
        sampler.load_state_dict(case["state"])
        assert [it.tolist() for it in itertools.islice(sampler, 3)] == case["batches"]


def test_bad_arguments_and_states_are_refused():
    for options in (
        {"shuffle": "rows"},
        {"rank": 2, "world_size": 2},
        {"world_size": 2},
        {"seed": -1},
        {"batch_size": 0},
    ):
        with pytest.raises(tenon.InvalidArgumentError):
            tenon.Sampler(**{"rows": 10, "batch_size": 2, **options})
    for other, cause in (
        (tenon.Sampler(11, 2), "of 11 rows"),
        (tenon.Sampler(10, 2, shuffle="blocks"), "shuffled blocks"),
    ):
        with pytest.raises(tenon.InvalidArgumentError, match=cause):
            tenon.Sampler(10, 2).load_state_dict(other.state_dict())
    with pytest.raises(tenon.WrongTypeError, match="tenon.Dataset"):
        tenon.Loader([1, 2], 2)


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_a_loader_gives_the_samplers_rows_and_counts_only_those_handed_out(numbers, shuffle):
    draw = random.Random(2)
    for _ in range(12):
        size, world = draw.choice([2, 100, 1111, 9999, 30_000]), draw.choice([1, 3, 8])
        options = {
            "shuffle": shuffle,
            "world_size": world,
            "rank": draw.randrange(world),
            "drop_last": draw.random() < 0.3,
        }
        loader, sampler = (
            tenon.Loader(numbers, size, prefetch=draw.randrange(4), **options),
            tenon.Sampler(20_000, size, **options),
        )
        wanted, before = [it.tolist() for it in sampler], draw.randrange(len(sampler) + 1)
        got = [it.tolist() for it in itertools.islice(loader, before)]
        resumed = pickle.loads(pickle.dumps(loader))
        assert got + [it.tolist() for it in resumed] == wanted and flat(resumed) == flat(sampler)


def test_a_failed_batch_is_not_counted(tmp_path):
    np.save(tmp_path / "t.npy", np.arange(100))
    loader = tenon.Loader(tenon.Table(tmp_path / "t.npy"), 10, prefetch=0)
    next(batches := iter(loader))
    os.truncate(tmp_path / "t.npy", 130)
    with pytest.raises(tenon.ChangedError):
        next(batches)
    assert loader.state_dict()["position"] == 10


@pytest.mark.parametrize("shuffle", [True, "blocks"])
def test_a_forked_child_goes_on_with_a_loader(numbers, shuffle):
    batches, wanted = (
        iter(tenon.Loader(numbers, 500, shuffle=shuffle)),
        flat(tenon.Sampler(20_000, 500, shuffle=shuffle)),
    )
    next(batches)
    if (child := os.fork()) == 0:
        os._exit(flat(batches) != wanted[500:])
    assert flat(batches) == wanted[500:] and os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(("rows", "batch_size", "world_size"), [(10243, 256, 8), (17, 4, 2), (16, 4, 2), (3, 1, 2)])
def test_the_state_after_some_batches_is_known_though_the_sampler_has_run_ahead(rows, batch_size, world_size):
    (sampler, *_), (ahead, *_) = ranks(rows, batch_size, world_size), ranks(rows, batch_size, world_size)
    states = [sampler.state_dict(), *(sampler.state_dict() for _ in sampler)]
    list(ahead)
    assert [ahead.state_after(it) for it in range(len(states))] == states


def test_a_look_at_one_batch_keeps_the_place_that_was_loaded():
    sampler = tenon.Sampler(60, 10, shuffle=False)
    sampler.load_state_dict({**sampler.state_dict(), "position": 40})
    next(iter(sampler))
    sampler.set_epoch(0)
    assert flat(sampler) == list(range(40, 60))
    assert flat(sampler) == list(range(60))


def test_two_loops_at_once_are_an_error():
    sampler = tenon.Sampler(60, 10)
    with pytest.raises(tenon.InvalidArgumentError, match="another loop over this Sampler has begun"):
        list(zip(sampler, sampler))
