"""The format number of each kind of file that debuglab stores.

Adding a key does not raise a number. Changing or removing one does: add the migration to plugin_utils/stored/.
"""

# On hosts. gpu_modes.py, which can import nothing of ours, has this number too.
RECORD = 1

# On the controller.
REPORT = 1
HISTORY = 1
SURVEY = 2
RUN_FILE = 1  # a host's entry during a run, and a kept failure
LOCK = 1  # a bundle's manifest too
MONITOR_PROFILE = 1
