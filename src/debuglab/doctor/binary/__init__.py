"""Read built programs and libraries. They are never run."""
