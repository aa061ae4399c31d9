"""Times models at reduced precision against peers at any precision, for `make bench-precision`."""
