"""The controller's side of the conda source: what to ask for, solving it, and where it comes from."""
