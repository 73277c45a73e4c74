"""Compare the commands and parameters in our PowerShell with those of Windows PowerShell 5.1."""
