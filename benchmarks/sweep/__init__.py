"""The parts of `bench_sweep`: kinds of set, the calls on them, and the obvious way to do each."""
