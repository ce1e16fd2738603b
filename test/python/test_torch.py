import numpy as np
import pytest

import tenon


def test_tensors_as_ids_and_as_out(torch, table, array):
    ids = torch.arange(10, dtype=torch.int32)[::3]
    out = torch.zeros(5, 3, 2)[1:]
    assert table.gather(ids, out) is out and np.array_equal(out.numpy(), array[ids.numpy()])
    for bad in (torch.zeros(4, 3, 2, dtype=torch.bfloat16), torch.zeros(4, 3, 2, requires_grad=True),
                torch.zeros(2, 3, 4).permute(2, 1, 0)):
        with pytest.raises(tenon.InvalidArgumentError):
            table.gather(ids, bad)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_data_loader_workers(torch, table, array, start):
    table.gather_async(range(1000)).result()
    batches = [[1, 2], [999, 0], [5]] * 3
    loader = torch.utils.data.DataLoader(table, None, sampler=batches, num_workers=2, multiprocessing_context=start)
    assert [rows.tolist() for rows in loader] == [array[ids].tolist() for ids in batches]


def test_a_table_is_a_dataset(torch, table, array):
    batches = torch.utils.data.DataLoader(table, 300)
    assert np.array_equal(torch.cat(list(batches)).numpy(), array)


def test_an_embedding_works_with_an_old_pytorch_too(torch, table, array):
    assert np.array_equal(tenon.torch.Embedding(table)(torch.tensor([[4], [1]])).numpy(), array[[[4], [1]]])


def test_autograd_notices_that_a_saved_out_was_gathered_into(torch, table):
    weight, out = torch.ones(2, requires_grad=True), torch.zeros(1, 3, 2)
    loss = (table.gather([0], out) * weight).sum()
    table.gather([1], out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_cpu_tensors_are_not_asked_for_dlpack(torch, table, array, monkeypatch):
    """In a worker that was forked after CUDA was used, that raises."""
    for method in "__dlpack__", "__dlpack_device__", "is_pinned":
        monkeypatch.setattr(torch.Tensor, method, None)
    ids = torch.tensor([4, 1], dtype=torch.int32)
    for rows in table.gather_async(ids, torch.zeros(2, 3, 2)).result(), tenon.torch.Embedding(table)(ids):
        assert np.array_equal(rows.numpy(), array[[4, 1]])
