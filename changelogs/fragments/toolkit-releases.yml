---
minor_changes:
  - cuda_toolkit - ``cuda_toolkit_modules`` writes a modulefile for each CUDA release, for Lmod and Environment Modules.
  - cuda_toolkit - ``cuda_toolkit_exclusive`` removes the CUDA releases that the inventory does not list. It keeps a
    release that is in use.
  - cuda_toolkit - a new installation sets ``CUDA_HOME``, in login shells and in the conda folder's ``env.sh``.
  - "cuda_toolkit - ``cuda_toolkit_libraries: true`` now also applies to a toolkit from conda-forge, and installs the
    headers that a PyTorch extension needs. For such a toolkit, it is off unless the inventory sets it."
  - inventories - ``inventories/cluster`` is an example inventory for a Slurm cluster.
