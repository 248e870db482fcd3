"""A stand-in for an accelerator, so that a machine without one finds tensors left behind.

It answers to "mps", the strictest device: it has no float64, and refuses what torch's MPS is known
to get wrong. Its tensors really stay on the CPU, with a mark on their storage, and every operation
checks the marks as a real device would. It counts the copies to and from it, and the operations
that would wait for its answer. It shows nothing about speed, or about any other operation that a
real device may lack.
"""

import pytest
import torch
import torch._dynamo  # torch would import it later, and read the functions that we replace
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

THERE, aten = torch.device("mps", 0), torch.ops.aten
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
# Their result, or its shape, is a number that Python needs.
WAITING = {aten._local_scalar_dense, aten.is_nonzero, aten.equal, aten.nonzero, aten.masked_select}
WAITING |= {aten._unique2, aten.unique_dim, aten.bincount}
MEMORY = 15 * 10**9


def is_there(tensor):
    with torch._C.DisableTorchFunction():
        return tensor.device.type == "cpu" and hasattr(tensor.untyped_storage(), "there")


def marked(result, there=True):
    for tensor in tensors(result):
        with torch._C.DisableTorchFunction():
            if there and tensor.dtype == torch.float64:
                raise TypeError("The device has no float64.")
            if there:
                tensor.untyped_storage().there = True
            else:
                vars(tensor.untyped_storage()).pop("there", None)
    return result


def tensors(values):
    if isinstance(values, dict):
        values = list(values.values())
    if isinstance(values, list | tuple):
        return [tensor for value in values for tensor in tensors(value)]
    return [values] if isinstance(values, torch.Tensor) else []


def names_it(value):
    return isinstance(value, str | torch.device) and str(value).startswith("mps")


class Operations(TorchDispatchMode):
    """Refuses to mix devices, forwards and backwards, and keeps results where the inputs are."""

    crossing, count, transfers, waits = False, 0, 0, 0

    def tally(self, kind, args):
        """Count an operation that has an input on the device, or refuse it."""
        self.count += 1
        self.waits += kind in WAITING
        if kind in INDEXING:
            indices = tensors(args[1])
            self.waits += any(i.dtype == torch.bool and is_there(i) for i in indices)
            self.transfers += sum(not is_there(index) for index in indices)
        if kind is aten.native_batch_norm_backward and not args[1].is_contiguous():
            raise RuntimeError("The device gives batch norm a wrong gradient for channels-last.")
        if kind is aten._adaptive_avg_pool2d:
            sides = zip(args[0].shape[2:], args[1], strict=True)
            if any(old % new for old, new in sides):
                raise RuntimeError("The device cannot pool to a size that does not divide.")

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        inputs, result = tensors((args, kwargs)), operation(*args, **kwargs or {})
        if self.crossing:
            return result
        if operation.overloadpacket is aten.copy_:
            self.transfers += is_there(args[0]) != is_there(args[1])
            return result
        if not any(map(is_there, inputs)):
            return result
        if operation.overloadpacket in INDEXING and is_there(inputs[0]):
            inputs = tensors((args[0], args[2:]))  # indices may be on the CPU
        backwards = torch._C._current_graph_task_id() >= 0  # autograd makes its own zeros
        if not backwards and any(t.ndim and t.numel() and not is_there(t) for t in inputs):
            raise RuntimeError(f"{operation} got tensors from two devices.")
        self.tally(operation.overloadpacket, args)
        return marked(result)


class Crossing(torch.autograd.Function):
    @staticmethod
    def forward(context, tensor, operations, there):
        context.back = operations, not there
        return Crossing.copy(tensor, operations, there)

    @staticmethod
    def backward(context, gradient):
        return Crossing.copy(gradient, *context.back), None, None

    @staticmethod
    def copy(tensor, operations, there):
        operations.crossing = True
        operations.transfers += 1
        try:
            return marked(tensor.clone(), there)
        finally:
            operations.crossing = False


class Placement(TorchFunctionMode):
    """Answers `.device`, and carries out `.to`, `.cpu` and ``device=``."""

    def __init__(self, operations):
        super().__init__()
        self.operations = operations

    def move(self, tensor, there):
        same = is_there(tensor) == there
        return tensor if same else Crossing.apply(tensor, self.operations, there)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        own = bool(args) and isinstance(args[0], torch.Tensor) and is_there(args[0])
        if own and function == torch.Tensor.device.__get__:
            return THERE
        if own and name in ("numpy", "__array__"):
            raise TypeError("A tensor on the device cannot become an array.")
        if own and name == "tolist":
            self.operations.waits += 1
        if name == "cpu":
            return self.move(args[0], False)
        if name == "to":
            copy = kwargs.pop("copy", False)
            device, dtype, _, layout = torch._C._nn._parse_to(*args[1:], **kwargs)
            like = tensors(args[1:])
            there = is_there(like[0]) if like else own if device is None else names_it(device)
            tensor = args[0] if there else self.move(args[0], False)
            tensor = tensor.to(
                dtype=dtype, copy=copy, memory_format=layout or torch.preserve_format
            )
            return self.move(tensor, there)
        if names_it(kwargs.get("device")):
            made = function(*args, **kwargs | {"device": "cpu"})
            return self.move(made, True) if name in ("tensor", "as_tensor") else marked(made)
        if own and (name == "__deepcopy__" or name.startswith("new_") and "device" not in kwargs):
            return marked(function(*args, **kwargs))
        return function(*args, **kwargs)


@pytest.fixture
def stand_in(monkeypatch):
    """Makes "mps" usable. It keeps a `count` of its operations, `transfers` and `waits`."""
    if torch.backends.mps.is_available():
        pytest.skip("this machine has the real device")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)  # a real card would be chosen
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.mps, "recommended_max_memory", lambda: MEMORY)
    for name in ("manual_seed", "get_rng_state", "set_rng_state"):
        monkeypatch.setattr(torch.mps, name, lambda *_: None)
    with Operations() as operations, Placement(operations):
        yield operations


@pytest.fixture(params=["stand-in", "cuda", "mps"])
def device(request):
    """The stand-in, then each real accelerator that this machine has."""
    if request.param == "stand-in":
        operations = request.getfixturevalue("stand_in")
        yield "mps"
        assert operations.count
    elif getattr(torch, request.param).is_available():
        yield request.param
    else:
        pytest.skip(f"there is no {request.param} device")
