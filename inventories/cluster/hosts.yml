---
# Each host name here is Slurm's NodeName plus a domain. If a node has another name, set debuglab_scheduler_node.
all:
  children:
    controller:
      hosts:
        slurm.example.org:
    login:
      hosts:
        login[1:2].example.org:
    compute:
      # Use one group for each kind of node. The audit compares a node with the other nodes of its group.
      children:
        training:
          hosts:
            gpu[01:24].example.org:
        interactive:
          hosts:
            mig[01:04].example.org:
