"""The eval graph, its suites and sites, and the benchmarks."""
