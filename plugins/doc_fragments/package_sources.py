"""The options that the package modules share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  manager:
    description: The host's package manager.
    type: str
    required: true
    choices: [apt, dnf]
  files:
    description: The files that add repositories, each path with its text.
    type: dict
    default: {}
  signing:
    description: The key that signs the repository.
    type: dict
    suboptions:
      url:
        description: Where it is published.
        type: str
        required: true
      fingerprint:
        description: Its fingerprint in upper case. Any other key is refused.
        type: str
        required: true
      path:
        description: Where the package manager looks for it.
        type: str
        required: true
      text:
        description: The key itself, from a lock. It is then not downloaded.
        type: str
  proxy:
    description: The URL of a proxy for every download.
    type: str
  authorities:
    description: Certificate authorities to trust besides the system's.
    type: dict
    suboptions:
      certificates:
        description: Their certificates, as PEM.
        type: str
        required: true
      path:
        description: Where to keep them for the package manager, if one of O(files) names that path.
        type: str
        required: true
notes:
  - This module serves the collection's roles. Its options may change in any release.
"""
