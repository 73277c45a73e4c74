"""Read built programs and libraries, without running them."""
