"""Evaluate Visual Studio projects and solutions in the same way as MSBuild."""
