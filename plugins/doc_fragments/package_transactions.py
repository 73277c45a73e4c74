"""What the roles ask of the package manager."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  transactions:
    description: One for each role, in the roles' order.
    type: list
    elements: dict
    default: []
    suboptions:
      owner:
        description: The role that the packages are recorded for.
        type: str
        required: true
      install:
        description: Each package with its version, or with an empty text for any.
        type: dict
        default: {}
      reinstall:
        description: Installed packages to unpack again, since a file of theirs is missing.
        type: list
        elements: str
        default: []
      remove:
        description: Packages that these replace.
        type: list
        elements: str
        default: []
      pin:
        description: apt preferences for this transaction.
        type: str
        default: ""
      exclude:
        description: Packages of NVIDIA's dnf repository to hide from this transaction.
        type: list
        elements: str
        default: []
      moves_driver:
        description: Let the transaction downgrade, remove and move held packages.
        type: bool
        default: false
      moves_held:
        description: Let the transaction downgrade and move held packages, but remove none.
        type: bool
        default: false
      removable:
        description:
          - The packages that the transaction may remove, beside those that it replaces. If it would remove
            another, it is refused.
        type: list
        elements: str
      record:
        description: Whether these packages are removed with their owner's. They may replace some that were found there.
        type: bool
        default: true
"""
