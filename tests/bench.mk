# SPDX-License-Identifier: GPL-2.0
# The benchmark on modelled disks. See docs/internals/benchmark.md.
SUBJECTS ?= raid ssd dm-cache dm-writecache bcache gpucache
WORKLOADS ?= hit burst fsync checkpoint stream sustained epoch-fits epoch-2x loop-2x switch \
	first-try sparse server files beside-copy warm aged

.PHONY: bench
bench:
	@$(SUBMAKE) guest-build KERNELS=6.1
	@GUESTS=$(GUESTS) bench/run $(BUILD) '$(SUBJECTS)' '$(WORKLOADS)'
