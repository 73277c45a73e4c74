"""The shapes of stored files. No code outside this package knows an older form of one."""
