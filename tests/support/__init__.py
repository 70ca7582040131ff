"""Shared by the tests: a model builder, the real runtimes, and ways to call tare."""
