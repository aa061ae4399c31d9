"""Times text models on English sentences of varying length, for `make bench-text`."""
