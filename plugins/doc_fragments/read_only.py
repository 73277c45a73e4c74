"""What the modules that only read share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: It never changes anything.
    support: full
"""
