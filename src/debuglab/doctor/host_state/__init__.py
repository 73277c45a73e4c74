"""Read saved descriptions of a host: the XML, list and table output of nvidia-smi, and logs."""
