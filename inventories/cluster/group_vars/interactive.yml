---
verify_gpu_count: 4
# Split each GPU into three MIG instances. slurm.conf needs Gres=gpu:3g.40gb:4,gpu:2g.20gb:8 for these nodes.
gpu_mode_mig: [3g.40gb, 2g.20gb, 2g.20gb]
