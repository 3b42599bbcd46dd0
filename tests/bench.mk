# SPDX-License-Identifier: GPL-2.0
# The benchmark on modelled disks. See docs/internals/benchmark.md.
SUBJECTS ?= raid ssd dm-cache dm-writecache bcache unchecked gpucache
WORKLOADS ?= new-set job-2x swap-2x shards train-and-save after-backup writes-when-full scatter \
	beside-writeback exposure exposure-in-training exposure-then-training hit burst fsync \
	checkpoint stream sustained \
	epoch-fits epoch-2x loop-2x switch first-try sparse server files many-files beside-copy warm aged
BENCH_KERNEL ?= 6.1

.PHONY: bench bench-cpus
bench:
	@$(SUBMAKE) guest-build KERNELS=$(BENCH_KERNEL)
	@GUESTS=$(GUESTS) bench/run $(BUILD) $(BENCH_KERNEL) '$(SUBJECTS)' '$(WORKLOADS)'

bench-cpus:
	@GUEST_THREADS=multi $(SUBMAKE) bench GUESTS=1 SUBJECTS='ssd dm-writecache bcache gpucache' \
		WORKLOADS=second-cpu
