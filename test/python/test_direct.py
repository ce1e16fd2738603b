"""The compiled way to a gather. The other tests take it too, wherever their arguments are plain."""

import ast
import graphlib
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import tenon
from tenon import _direct

pytestmark = pytest.mark.skipif(_direct._module is None, reason="the module was not built")


@pytest.mark.parametrize("ids", [np.array([[7, 0], [7, 999]]), np.array(3), 3, np.int64(3), np.zeros(0, int)])
def test_plain_arrays_take_it(table, array, ids):
    out = np.empty_like(array[ids])
    assert table._direct(ids, out) is out and np.array_equal(out, array[ids])
    assert np.array_equal(table._direct(ids, None), array[ids])


def test_plain_tensors_take_it_and_autograd_learns_of_the_write(table, array, torch):
    _direct.notice_torch()
    out = torch.zeros(3, 3, 2)[1:]
    assert table._direct(torch.tensor([9, 4, 1])[1:], out) is out and np.array_equal(out, array[[4, 1]])
    assert out._version == 1
    for other in out.double(), out.int(), torch.zeros(2, 2, 3).mT, out.clone().requires_grad_(), out.to_sparse():
        assert table._direct(torch.tensor([4, 1]), other) is None
    for ids in torch.tensor([4, 0, 1])[::2], torch.tensor([4, 1]).int(), torch.tensor([4.0, 1.0]).double():
        assert table._direct(ids, out) is None


def test_views_that_negate_their_elements_are_refused(table, torch):
    with pytest.raises(tenon.InvalidArgumentError, match="negates"):
        table.gather(torch.tensor([1]), torch._neg_view(torch.zeros(1, 3, 2)))
    with pytest.raises(tenon.WrongTypeError):
        table.gather(torch._neg_view(torch.tensor([1])))


def test_it_leaves_the_rest_alone(table):
    ids, out = np.array([4, 1]), np.zeros((2, 3, 2), np.float32)
    locked = out.view()
    locked.flags.writeable = False
    for other in out.view(np.int32), out.view(">f4"), out[:1], out.reshape(2, 6), out[::-1], locked, [0]:
        assert table._direct(ids, other) is None
    for other in *map(ids.astype, [">i8", "u8", "m8"]), ids[::-1], np.ma.array(ids), out.view(int)[0, :2, 0]:
        assert table._direct(other, out) is None
    assert not out.any()


def test_it_keeps_no_reference(table):
    ids, bad, out = np.array([4, 1]), np.array([4, -1]), np.zeros((2, 3, 2), np.float32)
    counts = [*map(sys.getrefcount, (ids, bad, out, out.dtype))]
    for _ in range(10):
        table.gather(ids, out), table.gather(ids), table._direct(ids[:1], out)
        with pytest.raises(tenon.OutOfRangeError, match="id -1"):
            table.gather(bad, out)
    assert [*map(sys.getrefcount, (ids, bad, out, out.dtype))] == counts


def test_helpers_stop_spinning_when_gathers_end(table):
    table.gather(np.zeros(1_000_000, int))
    for _ in range(200):
        before = time.process_time()
        time.sleep(0.1)
        if time.process_time() - before < 0.01:
            return
    pytest.fail("the process never became idle")


def test_no_modules_import_each_other():
    imports = {}
    for path in Path(tenon.__file__).parent.glob("_[!_]*.py"):
        nodes = [it for it in ast.walk(ast.parse(path.read_text())) if isinstance(it, ast.ImportFrom) and it.level]
        imports[path.stem] = {node.module or it.name for node in nodes for it in node.names}
    assert "_table" in graphlib.TopologicalSorter(imports).static_order()
