---
major_changes:
  - "``nsight_monitor_users`` takes Windows groups. Each member gets the settings and the Nsight Monitor at log-on."
  - A Windows host is accepted after a change to its driver or GPUs, or after a reboot, only if a CUDA kernel ran on
    each GPU.
minor_changes:
  - The proof on Windows builds the sample project with MSBuild (``proof.project``), and leaves a program that is ready
    for Start CUDA Debugging.
  - The audit of a Windows host reports a missing ``nvcudadebugger.dll`` (``driver.debugger_library``).
  - "``provision.yml`` prints the name of each Windows installer when it starts, and its time when it ends."
  - A Windows installer runs with the inventory's ``ansible_become`` settings, unless it is on a share that has its own
    account.
  - The repository has GitHub workflows for hosted Windows and Linux runners. They have not been run yet.
bugfixes:
  - Under Windows PowerShell 5.1, ``absent`` wrote an empty options file for the Nsight Monitor instead of deleting the
    file. Undo records that have this fault are read correctly.
  - If Windows could not look up a user, for example without a domain controller, debuglab removed that user's settings
    and log-on task. Now it removes nothing, and reports Windows' error.
  - On Linux, a user who could not be looked up was dropped from the undo record, and kept the cuda-gdb settings for ever.
  - A settings file or folder that could not be read on Windows was taken for a missing one.
  - "``absent`` keeps a sample project that somebody has edited. It deleted the edited files."
  - The audit reports ``run.worse`` for a host that was not accepted after its last change. It could pass such a host.
  - A TDR value that was written by hand since the boot is ``pending``, and no longer ``ok``.
  - "``capture_monitor`` stops a running Monitor first, follows a Monitor that runs under another account, and reads
    files that the Monitor has open."
  - For CUDA 13 on Windows, debuglab also puts the toolkit's ``bin\x64`` folder on ``Path``.
  - "``nsight.installed_last`` also finds a Visual Studio that was installed after Nsight on the same day."
  - A share that refuses access gives the advice about ``debuglab_share_user``, and no longer a raw exception.
  - The registry of a logged-off Windows user is read correctly after a hard reset, and also on a PC whose language has
    no OEM code page, such as Hindi.
  - "``debuglab.cuda.snapshot`` works on Windows hosts again."
