"""Servers and made-up data for the tests, the benchmarks and the Makefile. Not in the wheel."""
