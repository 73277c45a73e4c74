"""Visual Studio's projects and solutions, evaluated as MSBuild evaluates them."""
