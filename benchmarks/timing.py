"""Timing calls, and printing the results as Markdown."""

import time
import timeit
from itertools import chain
from math import isnan


def best_time(call, repeats=5):
    """Seconds per call: the best of several runs of at least 0.2 s each."""
    timer = timeit.Timer(call)
    number, first = timer.autorange()
    return min([first, *timer.repeat(repeats - 1, number)]) / number


def timed(call):
    """The result of one call, and its seconds."""
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def processor_time(function, *arguments, **keywords):
    """The seconds of one call, summed over this process's threads."""
    start = time.process_time()
    function(*arguments, **keywords)
    return time.process_time() - start


def duration(seconds):
    if isnan(seconds):
        return "(not installed)"
    units = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
    unit = next((unit for unit, size in units.items() if seconds >= size), "ns")
    return f"{float(f'{seconds / units[unit]:.3g}'):g} {unit}"


def ratio(theirs, ours):
    if isnan(theirs):
        return ""
    return f"{theirs / ours:,.0f}×" if theirs > 10 * ours else f"{theirs / ours:.1f}×"


def print_table(title, header, rows):
    """Each row is printed as soon as `rows` gives it."""
    print(f"\n## {title}\n")
    for cells in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
