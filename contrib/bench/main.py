"""Times Tenon beside its peers, interleaved, and verifies what they read. Run it with `make bench`."""

from __future__ import annotations

import chunked
import embeddings
import epochs
import formats
import gather
import in_memory
import loading
import objects
import one_read
import options
import parquet
import recurring
import remote
import scale
import startup
import sweep
import training

SUITES = [it.SUITE for it in (in_memory, training, sweep, gather, recurring, formats, one_read, remote, objects,
                              epochs, loading, parquet, chunked, embeddings, startup, scale)]


def main() -> None:
    arguments = options.parse(SUITES, __doc__)
    if arguments.list:
        print(*arguments.cases, sep="\n")
        return
    scores = []
    for suite in SUITES:
        if chosen := [case for case in suite.cases if case in arguments.cases]:
            scores += [score for event in suite.events(chosen, arguments) for score in event.hold(arguments.repeats)]
    if scores:
        missed = [f"Missed: {it.case}" for it in scores if it.ratio < it.target]
        print(f"\n{len(scores) - len(missed)} of {len(scores)} targets are met.", *missed, sep="\n")
    if arguments.for_root:
        print("Not run, since they need root:", *arguments.for_root)
    if arguments.lacking:
        print("Some cases were not run, since this Python lacks", *arguments.lacking)


if __name__ == "__main__":
    main()
