"""Run by test_conda.py: `tenon.torch` and `tenon.pyg`, with recent versions of their libraries."""

import copy
import io
import os
import sys
import threading

import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import LinkNeighborLoader, NeighborLoader

import tenon


def saved(name, tensor):
    torch.save(tensor, name)
    return tenon.Table(name)


def types_shapes_and_copies():
    for dtype in torch.float32, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2, torch.bool:
        weight = torch.randn(50, 2, 3).to(dtype)
        embedding = tenon.torch.Embedding(saved(f"{dtype}.pt", weight))
        torch.save(embedding, pickled := io.BytesIO())
        loaded = torch.load(io.BytesIO(pickled.getvalue()), weights_only=False)
        for module in (
            embedding,
            copy.deepcopy(embedding),
            loaded,
            torch.compile(loaded, fullgraph=True, backend="eager"),
        ):
            for ids in torch.tensor(7), torch.tensor([[1, 49], [0, 1]], dtype=torch.int32).T, torch.zeros(0, 4).long():
                rows = module(ids)
                assert rows.dtype == dtype and torch.equal(rows.float(), weight.float()[ids.long()])
        torch.compiler.reset()
        assert torch.equal(next(iter(torch.utils.data.DataLoader(embedding.table, 4))).float(), weight[:4].float())
    assert not embedding.state_dict() and embedding.num_embeddings == 50 and "bool" in repr(embedding)
    with pytest.raises(IndexError, match="id 50"):
        embedding(torch.tensor([50]))


def the_profiler_shows_the_gather():
    embedding = tenon.torch.Embedding(saved("profiled.pt", torch.randn(50, 4)))
    with torch.profiler.profile() as profile:
        embedding(torch.tensor([1, 2]))
    assert [it.name for it in profile.events()].count("tenon::gather") == 1


def graphs_read_the_present_table():
    weight, ids = torch.randn(9, 2), torch.tensor([1, 8])
    embedding = tenon.torch.Embedding(saved("first.pt", weight))
    assert torch.equal(torch.jit.trace(embedding, ids[:1])(ids), weight[ids])
    compiled = torch.compile(embedding, backend="eager")
    assert torch.equal(compiled(ids), weight[ids])
    embedding.table = saved("second.pt", -weight)
    assert torch.equal(compiled(ids), -weight[ids])


def every_tracer_sees_the_gather():
    from torch.fx.experimental.proxy_tensor import make_fx

    weight, example, ids = torch.randn(9, 2), torch.tensor([0, 0]), torch.tensor([1, 8])
    embedding = tenon.torch.Embedding(saved("traced.pt", weight))
    graphs = [make_fx(embedding, tracing_mode=mode)(example) for mode in ("real", "fake", "symbolic")]
    graphs += [make_fx(embedding, pre_dispatch=True)(example), torch.fx.symbolic_trace(embedding),
               torch.func.functionalize(embedding), torch.vmap(embedding)]
    graphs += [torch.export.export(embedding, (example,), strict=strict).module() for strict in (False, True)]
    for graph in graphs:
        assert torch.equal(graph(ids), weight[ids]), graph
    assert embedding(ids.to("meta")).shape == (2, 2)


def a_batch_is_a_list():
    def edit(batch):
        batch[1] *= 2
        return batch

    collate, weight = torch.utils.data.default_collate, torch.randn(8, 2)
    for rows in weight, weight[:, 0].clone():
        table = saved(f"batches{rows.ndim}.pt", rows)
        for change in list, edit, lambda it: it + it, lambda it: it[::-1], lambda it: it.reverse() or it:
            ours, theirs = (torch.utils.data.DataLoader(data, 4, collate_fn=lambda it, f=change: collate(f(it)))
                            for data in (table, rows.numpy().copy()))
            assert all(map(torch.equal, ours, theirs))
    assert type(table.__getitems__([0])) is list


def what_pyg_would_get_wrong_is_refused():
    edges, x = torch.randint(50, (2, 200)), saved("x.pt", torch.zeros(50, 4))
    options = {"num_neighbors": [2], "input_nodes": torch.arange(3)}
    graph = tenon.pyg.GraphStore(edges, num_nodes=50)
    for name in "edge_attr", "weight":
        with pytest.raises(tenon.Error, match=f"{name} .*e_id"):
            NeighborLoader((tenon.pyg.FeatureStore({"x": x, name: torch.zeros(200)}), graph), **options)
    with pytest.raises(TypeError, match="FeatureStore"):
        next(iter(NeighborLoader(Data(x=x, edge_index=edges, num_nodes=50), **options)))
    with pytest.raises(tenon.UnsupportedError, match="time_attr"):
        NeighborLoader((tenon.pyg.FeatureStore({"t": torch.arange(50)}), graph), time_attr="t", **options)


def sampling_by_time():
    edges, seeds, kind = torch.randint(50, (2, 400)), torch.arange(9), ("n", "to", "n")
    options = {"num_neighbors": [2, 2], "time_attr": "time", "temporal_strategy": "last", "batch_size": 9}

    def edges_of(data, **more):
        batch = next(iter(NeighborLoader(data, **options, **more)))
        found = batch.e_id if isinstance(batch, Data) else batch[kind].e_id
        assert len(found) > 9
        return sorted(map(tuple, edges.T[found].tolist()))

    times = torch.randperm(50)
    stores = tenon.pyg.FeatureStore({"time": saved("times.pt", times)}), tenon.pyg.GraphStore(edges, num_nodes=50)
    data = Data(time=times, edge_index=edges, num_nodes=50)
    assert edges_of(stores, input_nodes=seeds) == edges_of(data, input_nodes=seeds)
    data, more = HeteroData(), {"input_nodes": ("n", seeds), "input_time": torch.full((9,), 40)}
    data["n"].time, data["n"].num_nodes, data[kind].edge_index = times, 50, edges
    graph = tenon.pyg.GraphStore({kind: edges}, num_nodes={"n": 50})
    assert edges_of((tenon.pyg.FeatureStore({("n", "time"): times}), graph), **more) == edges_of(data, **more)
    with pytest.raises(tenon.UnsupportedError, match="edges' times"):
        edges_of((tenon.pyg.FeatureStore({("n", "x"): times, (kind, "time"): torch.arange(400)}), graph), **more)


def model_on(table):
    torch.manual_seed(0)
    return torch.nn.Sequential(table, torch.nn.Linear(8, 1))


def compiled_without_a_break():
    weight = torch.randn(100, 8)
    ours = model_on(tenon.torch.Embedding(saved("w.pt", weight)))
    theirs, compiled = model_on(torch.nn.Embedding.from_pretrained(weight)), torch.compile(ours, fullgraph=True)
    for count in 5, 9, 12:
        ids = torch.randint(100, (count,))
        compiled(ids).sum().backward()
        theirs(ids).sum().backward()
    assert torch.allclose(ours[1].weight.grad, theirs[1].weight.grad)
    torch.library.opcheck(torch.ops.tenon.gather, (ids, ours[0]._name, [8], torch.float32))


def one_rank(rank, embedding, weight):
    torch.distributed.init_process_group("gloo", f"file://{os.getcwd()}/ranks", rank=rank, world_size=2)
    model = torch.nn.parallel.DistributedDataParallel(model_on(embedding))
    model(torch.tensor([rank])).sum().backward()
    assert torch.allclose(model.module[1].weight.grad[0], weight[:2].mean(0))
    torch.distributed.destroy_process_group()


def distributed():
    weight, os.environ["GLOO_SOCKET_IFNAME"] = torch.randn(100, 8), "lo"
    torch.multiprocessing.spawn(one_rank, (tenon.torch.Embedding(saved("d.pt", weight)), weight), nprocs=2)


def heterogeneous():
    counts, data, tables = {"paper": 300, "author": 200}, HeteroData(), {}
    for (group, name), dtype in {("paper", "x"): torch.bfloat16, ("paper", "z"): torch.float8_e4m3fn,
                                 ("author", "x"): torch.float32}.items():
        data[group][name] = torch.randn(counts[group], 4).to(dtype)
        tables[group, name] = saved(f"{group}-{name}.pt", data[group][name])
    edges = {("author", "writes", "paper"): torch.stack([torch.randint(200, (900,)), torch.randint(300, (900,))]),
             ("paper", "cites", "paper"): torch.randint(300, (2, 900))}
    given = {edge_type: saved(f"{edge_type[1]}.pt", index.int()) for edge_type, index in edges.items()}
    stores = (
        tenon.pyg.FeatureStore({**tables, ("paper", "y"): np.arange(300)}),
        tenon.pyg.GraphStore(given, num_nodes=counts),
    )
    loaders = [NeighborLoader(stores, [3, 3], "paper", batch_size=100, **options) for options in [
        {}, *({"num_workers": 2, "multiprocessing_context": start, "pin_memory": True} for start in ("fork", "spawn"))]]
    cites = ("paper", "cites", "paper")
    loaders.append(LinkNeighborLoader(stores, [3, 3], (cites, edges[cites][:, :300]), batch_size=100))
    for loader in loaders:
        batches = list(loader)
        assert len(batches) == 3
        for batch in batches:
            assert torch.equal(batch["paper"].y, batch["paper"].n_id) and len(batch["author"].n_id)
            for group, name in tables:
                assert torch.equal(batch[group][name].float(), data[group][name].float()[batch[group].n_id])
            for (source, kind, target), index in batch.edge_index_dict.items():
                found = torch.stack([batch[source].n_id[index[0]], batch[target].n_id[index[1]]])
                assert torch.equal(found, edges[source, kind, target][:, batch[source, kind, target].e_id])
    assert stores[0].get_tensor_size("author", "x") == (200, 4)
    assert torch.equal(stores[0]["author", "x", 5:7], data["author"].x[5:7])
    with pytest.raises(ValueError, match="num_nodes is 10"):
        tenon.pyg.GraphStore(edges[cites], num_nodes=10)


def side_by_side():
    """Each table's source answers only once the other has been asked."""
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            first, last = map(int, self.headers["range"].removeprefix("bytes=").split("-"))
            if first >= 50_000:
                both.wait()
            self.send_response_only(206)
            self.send_header("content-range", f"bytes {first}-{min(last, 59_999)}/60000")
            self.send_header("content-length", str(min(last, 59_999) - first + 1))
            self.end_headers()
            self.wfile.write(bytes(min(last, 59_999) - first + 1))

    both, server = threading.Barrier(2, timeout=60), ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    store = tenon.pyg.FeatureStore(
        {it: tenon.Table(f"http://127.0.0.1:{server.server_port}/{it}", dtype="u1") for it in "ab"}
    )
    assert [it.tolist() for it in store.multi_get_tensor([(None, it, torch.tensor([55_000])) for it in "ab"])] == [
        [0],
        [0],
    ]


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
