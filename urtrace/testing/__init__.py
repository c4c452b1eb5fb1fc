"""For tests of programs that use a GPU. pytest imports this package, so it stays empty."""
