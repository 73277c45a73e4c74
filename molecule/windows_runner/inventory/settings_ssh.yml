---
settings_only:
  children:
    over_ssh:
      hosts:
        runner:
