"""Documents check mode for the modules that change nothing on the host."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: The module never changes the host.
    support: full
"""
