"""Decide the steps of a rollout, and define the state that the decisions use. This package does no I/O."""
