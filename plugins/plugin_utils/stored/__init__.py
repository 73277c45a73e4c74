"""The shapes of the files that the controller stores. No code outside this package knows an older form of one."""
