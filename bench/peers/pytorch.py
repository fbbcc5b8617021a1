"""Times PyTorch on the cases that pytorch.cpp sends, with the tensors in files that it names."""

import json
import socket
import statistics
import struct
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

CHANNEL = 3
TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
Request = dict[str, Any]
Call = Callable[[], torch.Tensor]


def mapped(operand: Request) -> torch.Tensor:
    flat = torch.from_file(
        operand["file"], True, operand["span"], dtype=TYPES[operand["dtype"]]
    )
    return flat.as_strided(operand["shape"], operand["strides"])


def convolution(request: Request, src: torch.Tensor) -> Call:
    weights = mapped(request["weights"]).cuda()
    window = request["strides"], request["pads"], request["dilations"]
    return lambda: functional.conv2d(src, weights, None, *window, request["groups"])


def pooling(request: Request, src: torch.Tensor) -> Call:
    window = request["kernel"], request["strides"], request["pads"]
    average = (*window, False, request["alg"] == "avg_pad", None)
    maximum = (*window, request["dilations"], False)
    is_max = request["alg"] == "max"
    if "diff_dst" not in request:
        if is_max:
            return lambda: functional.max_pool2d(src, *maximum)
        return lambda: functional.avg_pool2d(src, *average)
    gradient = mapped(request["diff_dst"]).cuda()
    aten = torch.ops.aten
    if not is_max:
        return lambda: aten.avg_pool2d_backward(gradient, src, *average)
    indices = functional.max_pool2d(src, *maximum, return_indices=True)[1]
    return lambda: aten.max_pool2d_with_indices_backward(
        gradient, src, *maximum, indices
    )


def reorder(request: Request, src: torch.Tensor) -> Call:
    dst = mapped(request["output"]).cuda()
    return lambda: dst.copy_(src)


def device_seconds(call: Call) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    # While the device sleeps, the host queues the call, so Python's time is not counted.
    torch.cuda._sleep(500_000)
    start.record()
    call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3


def answer(request: Request) -> Request:
    prepare = {"conv": convolution, "pool": pooling, "reorder": reorder}
    call = prepare[request["primitive"]](request, mapped(request["src"]).cuda())
    mapped(request["output"]).copy_(call())
    return {"seconds": statistics.median(device_seconds(call) for _ in range(31))}


def main() -> None:
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    channel = socket.socket(fileno=CHANNEL).makefile("rwb")
    while length := channel.read(8):
        request = json.loads(channel.read(struct.unpack("Q", length)[0]))
        reply = json.dumps(answer(request)).encode()
        channel.write(struct.pack("Q", len(reply)) + reply)
        channel.flush()


if __name__ == "__main__":
    main()
