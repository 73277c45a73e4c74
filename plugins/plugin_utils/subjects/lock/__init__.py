"""Compare a host with the lock file that it is built from."""
