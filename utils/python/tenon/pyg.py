"""Tables as the pair of stores that PyG's loaders take in place of a `Data`."""

from __future__ import annotations

import copy
import sys
from collections.abc import Mapping
from typing import Any, Optional, Union

import numpy as np
import torch
from torch_geometric import data as pyg

from . import _tensors as tensors
from ._errors import InvalidArgumentError, UnsupportedError, WrongTypeError
from ._request import Request
from ._table import Table

__all__ = ["FeatureStore", "GraphStore"]

EdgeType = Optional[tuple[str, str, str]]
Values = Union[Table, "torch.Tensor", "np.ndarray[Any, Any]"]


_BY_NODES = "but PyG would index it by the nodes' ids; keep it out of the store, and gather it with the batch's e_id"


def _temporal_sampler() -> Any:
    """The sampler that is asking a store for its edges, if it samples by time.

    It trusts the store to have sorted them by that time, but does not tell the store which attribute that is.
    """
    caller = sys._getframe(2)
    is_sampler = caller.f_globals.get("__name__", "").startswith("torch_geometric.sampler")
    return caller.f_locals.get("self") if is_sampler and caller.f_locals.get("time_attr") is not None else None


def _is_whole(index: Any) -> bool:
    return index is None or (isinstance(index, slice) and index == slice(None))


class FeatureStore(pyg.FeatureStore):  # type: ignore[misc]
    """The nodes' attributes, by name, or by node type and name. Each is a `Table`, or a tensor or array in memory."""

    def __init__(self, attributes: Mapping[str | tuple[Any, str], Values] | None = None) -> None:
        super().__init__()
        self._values: dict[tuple[Any, str], Table | torch.Tensor] = {}
        for key, values in (attributes or {}).items():
            group, name = (None, key) if isinstance(key, str) else key
            self.put_tensor(values, group_name=group, attr_name=name, index=None)

    def _put_tensor(self, values: Values, attr: pyg.TensorAttr) -> bool:
        if not _is_whole(attr.index):
            raise InvalidArgumentError("an attribute is put as a whole, so its index must be None")
        if attr.group_name is None and str(attr.attr_name).startswith("edge_"):
            raise UnsupportedError(f"{attr.attr_name} is named as an attribute of the edges, {_BY_NODES}")
        if isinstance(values, Table):
            tensors.element_type(values)
        elif not isinstance(values, (torch.Tensor, np.ndarray)):
            raise WrongTypeError(f"{attr.attr_name} must be a Table, tensor or array, not a {type(values).__name__}")
        self._values[attr.group_name, attr.attr_name] = values if isinstance(values, Table) else torch.as_tensor(values)
        return True

    def _find(self, attr: pyg.TensorAttr) -> tuple[Table | torch.Tensor, torch.Tensor]:
        """The attribute, and its index as a tensor of ids."""
        values = self._values[attr.group_name, attr.attr_name]
        index = slice(None) if attr.index is None else attr.index
        if isinstance(index, slice):
            return values, torch.as_tensor(np.arange(*index.indices(len(values))))
        ids = torch.as_tensor(index)
        return values, ids.nonzero().view(-1) if ids.dtype == torch.bool and ids.shape == (len(values),) else ids

    def _get_tensor(self, attr: pyg.TensorAttr) -> torch.Tensor:
        values, ids = self._find(attr)
        if isinstance(values, Table):
            return tensors.gather(values, ids, tensors.element_type(values))
        return values[ids.to(values.device)].to(ids.device) if ids.is_cuda else values[ids]

    def _multi_get_tensor(self, attrs: list[pyg.TensorAttr]) -> list[torch.Tensor]:
        """All tables but one are read in the background, while this thread does the rest."""
        found = [self._find(attr) for attr in attrs]
        waits = [i for i, (values, ids) in enumerate(found) if isinstance(values, Table) and not ids.is_cuda]
        requests: dict[int, Request[torch.Tensor]] = {}
        for i in waits[1:]:
            table, ids = found[i]
            requests[i] = table.gather_async(ids, tensors.new_rows(table, ids, tensors.element_type(table)))
        direct = {i: self._get_tensor(attr) for i, attr in enumerate(attrs) if i not in requests}
        return [requests[i].result() if i in requests else direct[i] for i in range(len(attrs))]

    def _remove_tensor(self, attr: pyg.TensorAttr) -> bool:
        return self._values.pop((attr.group_name, attr.attr_name), None) is not None

    def _get_tensor_size(self, attr: pyg.TensorAttr) -> tuple[int, ...] | None:
        if (values := self._values.get((attr.group_name, attr.attr_name))) is None:
            return None
        return tuple(values.shape) if _is_whole(attr.index) else (*self._find(attr)[1].shape, *values.shape[1:])

    def get_all_tensor_attrs(self) -> list[pyg.TensorAttr]:
        shortest: dict[Any, tuple[str, int]] = {}
        for (group, name), values in sorted(self._values.items(), key=lambda it: it[1].shape[:1]):
            other, rows = shortest.setdefault(group, (name, values.shape[0]))
            if rows != values.shape[0]:
                found = f"{name} has {values.shape[0]} rows and {other} has {rows}"
                raise InvalidArgumentError(f"{found}, so one is not an attribute of the nodes, {_BY_NODES}")
        return [pyg.TensorAttr(*key) for key in self._values]

    def __repr__(self) -> str:
        return f"tenon.pyg.FeatureStore({[name if group is None else (group, name) for group, name in self._values]})"


class GraphStore(pyg.GraphStore):  # type: ignore[misc]
    """The edges, which PyG's samplers need in memory.

    `edge_index` has the shape (2, edges). For a heterogeneous graph it is a dict by edge type, and `num_nodes` one by
    node type.
    """

    def __init__(self, edge_index: Values | Mapping[EdgeType, Values], *, num_nodes: int | Mapping[str, int]) -> None:
        super().__init__()
        self._edges: dict[tuple[EdgeType, Any], tuple[Any, pyg.EdgeAttr]] = {}
        if isinstance(edge_index, Mapping) != isinstance(num_nodes, Mapping):
            raise WrongTypeError("edge_index and num_nodes must both be dicts, by edge and node type, or neither")
        by_type: Mapping[Any, Any] = edge_index if isinstance(edge_index, Mapping) else {None: edge_index}
        untyped: Any = None
        counts: Mapping[Any, int] = num_nodes if isinstance(num_nodes, Mapping) else {untyped: num_nodes}
        for edge_type, edges in by_type.items():
            ends = (None, None) if edge_type is None else (edge_type[0], edge_type[-1])
            if missing := [it for it in ends if it not in counts]:
                raise InvalidArgumentError(f"num_nodes lacks {missing[0]!r}, which the edge type {edge_type} has")
            size = counts[ends[0]], counts[ends[1]]
            self.put_edge_index(self._checked(edges, size), edge_type=edge_type, layout="coo", size=size)

    @staticmethod
    def _checked(edges: Values, size: tuple[int, int]) -> tuple[torch.Tensor, ...]:
        """The samplers would read outside their arrays."""
        both = edges if isinstance(edges, torch.Tensor) else torch.as_tensor(np.asarray(edges))
        if both.dim() != 2 or len(both) != 2 or both.is_floating_point():
            found = f"{both.dtype} of {tuple(both.shape)}"
            raise InvalidArgumentError(f"edge_index must be integers of the shape (2, edges), not {found}")
        for nodes, count in zip(both := both.long(), size):
            if len(nodes) and not 0 <= nodes.min() <= nodes.max() < count:
                span = f"{int(nodes.min())} to {int(nodes.max())}"
                raise InvalidArgumentError(f"edge_index has the nodes {span}, but num_nodes is {count}")
        return tuple(nodes.contiguous() for nodes in both)

    def _put_edge_index(self, edge_index: Any, edge_attr: pyg.EdgeAttr) -> bool:
        self._edges[edge_attr.edge_type, edge_attr.layout] = edge_index, edge_attr
        return True

    def _get_edge_index(self, edge_attr: pyg.EdgeAttr) -> Any:
        return self._edges.get((edge_attr.edge_type, edge_attr.layout), [None])[0]

    def _remove_edge_index(self, edge_attr: pyg.EdgeAttr) -> bool:
        return self._edges.pop((edge_attr.edge_type, edge_attr.layout), None) is not None

    def get_all_edge_attrs(self) -> list[pyg.EdgeAttr]:
        attrs = [copy.copy(attr) for _, attr in self._edges.values()]
        for attr in attrs if _temporal_sampler() is not None else ():
            attr.is_sorted = True  # As `csc` will give them.
        return attrs

    def csc(self, edge_types: list[Any] | None = None, store: bool = False) -> Any:
        if (sampler := _temporal_sampler()) is None:
            return super().csc(edge_types, store)
        by_type = {attr.edge_type: self._by_time(attr, sampler) for attr in self.get_all_edge_attrs()}
        return by_type.get(None) or tuple({key: it[i] for key, it in by_type.items()} for i in range(3))

    def csr(self, edge_types: list[Any] | None = None, store: bool = False) -> Any:
        if _temporal_sampler() is not None:
            raise UnsupportedError("time_attr cannot go with sampling backward; reverse the edges instead")
        return super().csr(edge_types, store)

    def _by_time(self, attr: pyg.EdgeAttr, sampler: Any) -> tuple[torch.Tensor, ...]:
        """One type's edges in CSC form, with each node's in the order of time, and their ids."""
        sources, targets, _ = self._edge_to_layout(attr, pyg.graph_store.EdgeLayout.COO)
        if sampler.node_time is None:
            raise UnsupportedError(
                "PyG takes this time_attr for the edges' times, which it cannot sample from a store; "
                "in a homogeneous graph, name the nodes' times 'time'"
            )
        times = sampler.node_time if attr.edge_type is None else sampler.node_time.get(attr.edge_type[0])
        order = torch.arange(len(targets)) if times is None else times[sources].sort(stable=True).indices
        order = order[targets[order].sort(stable=True).indices]
        starts = torch.searchsorted(targets[order], torch.arange(attr.size[1] + 1))
        return sources[order], starts, order
