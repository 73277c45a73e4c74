"""The decisions of a rollout, and the state that they are made from. Nothing here does I/O."""
