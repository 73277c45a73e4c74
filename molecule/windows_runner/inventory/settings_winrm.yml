---
settings_only:
  children:
    over_winrm:
      hosts:
        runner:
