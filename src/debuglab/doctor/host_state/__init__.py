"""The forms in which people send a host's state: nvidia-smi's XML, list and table, and logs."""
