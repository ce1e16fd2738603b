"""Fine-tunes a tiny model on chat data. Kill it at any time, and the same command goes on where it was.

    torchrun --nproc-per-node 2 finetune.py checkpoint.pt
"""

from __future__ import annotations

import argparse
import os
import signal
from pathlib import Path
from typing import Any

import datasets
import torch
from torch import distributed, nn

import tenon

IGNORED = -100


def write_chats(directory: Path) -> None:
    """It stands in for a dataset from the Hub."""
    pairs = [(a, b) for a in range(20) for b in range(20)]
    chats = [[{"role": "user", "content": f"What is {a} + {b}?"}, {"role": "assistant", "content": f"It is {a + b}."}]
             for a, b in pairs]
    datasets.disable_progress_bars()
    datasets.Dataset.from_dict({"messages": chats}).save_to_disk(directory, num_shards=2)


def encode(chats: list[Any]) -> tuple[torch.Tensor, torch.Tensor]:
    """Bytes are the tokens, and only the assistant's are learned."""
    tokens, labels = [], []
    for chat in chats:
        turns = [(it["role"], list(f"{it['content']}\n".encode())) for it in chat]
        tokens.append(torch.tensor([byte for _, text in turns for byte in text]))
        labels.append(torch.tensor([byte if role == "assistant" else IGNORED for role, text in turns for byte in text]))
    pad = nn.utils.rnn.pad_sequence
    return pad(tokens, batch_first=True)[:, :-1], pad(labels, batch_first=True, padding_value=IGNORED)[:, 1:]


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.gru, self.out = nn.Embedding(256, 32), nn.GRU(32, 64, batch_first=True), nn.Linear(64, 256)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.out(self.gru(self.embed(tokens))[0])


def train(data: tenon.Dataset, checkpoint: Path, kill_at: int | None) -> None:
    torch.manual_seed(0)
    model = nn.parallel.DistributedDataParallel(Model())
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    loader = tenon.Loader(data, 8, seed=0)  # It takes its rank from torch.distributed.
    parts, step = {"model": model, "optimizer": optimizer, "loader": loader}, 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        step = saved["step"]

    while loader.state_dict()["epoch"] < 3:
        for batch in loader:
            tokens, labels = encode(batch["messages"])
            loss = nn.functional.cross_entropy(model(tokens).transpose(1, 2), labels, ignore_index=IGNORED)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            step += 1
            if step % 10 == 0 and distributed.get_rank() == 0:
                print(f"step {step}: loss {loss.item():.6f}", flush=True)
                torch.save({"step": step, **{name: it.state_dict() for name, it in parts.items()}}, f"{checkpoint}.new")
                os.replace(f"{checkpoint}.new", checkpoint)
            if step == kill_at:
                os.kill(os.getpid(), signal.SIGKILL)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--data", type=Path, default=Path("chats"), help="it is made up if it is missing")
    parser.add_argument("--kill-at", type=int, metavar="STEP", help="to try a crash")
    arguments = parser.parse_args()
    distributed.init_process_group("gloo")
    if distributed.get_rank() == 0 and not arguments.data.exists():
        write_chats(arguments.data)
    distributed.barrier()
    train(tenon.Dataset(arguments.data, members=["messages"]), arguments.checkpoint, arguments.kill_at)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
