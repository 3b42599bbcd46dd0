# SPDX-License-Identifier: GPL-2.0
# The suite as a whole, and the part of it that runs in QEMU guests. See docs/internals/testing.md.
# Other distributions' apt knows no mirror with Debian's kernels. `make test` gives a kernel a share
# of the cases each time that it is named.
ifeq ($(shell grep -sx ID=debian /etc/os-release),)
KERNELS ?= host
endif
SHARING_KERNELS := $(or $(KERNELS),newest 6.1 newest 6.12)
KERNELS ?= 6.1 6.12
GUESTS ?= 2
CASES ?=
SEED ?= 1
JOBS ?= $(shell nproc)
MODULE_FLAGS ?= KCFLAGS=-Werror

GUEST := $(BUILD)/guest
GUEST_PROGRAMS := $(patsubst tests/guest/programs/%/main.c,$(GUEST)/bin/%, \
	$(wildcard tests/guest/programs/*/main.c))
SUBMAKE = $(MAKE) --no-print-directory
RUN_GUESTS = set -f; BUILD=$(BUILD) SEED=$(SEED) tests/guest/run -j $(GUESTS) $(KERNELS:%=-k %)

.PHONY: test-deps guest-build guest-programs test test-guest test-harness test-debug-kernel soak soak-guest \
	test-allocation-faults test-without-guests demo lint

test-deps:
	@tests/rig/install-packages tests/packages/*.list

# Static, because loading libraries is much of a short program's time in a guest.
$(GUEST)/bin/%: $(wildcard tests/guest/programs/*.[ch] tests/guest/programs/*/*.[ch])
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(CFLAGS) $(WARNINGS) -Werror -static -pthread -o $@ \
		tests/guest/programs/$*/*.c tests/guest/programs/common.c

guest-programs: $(GUEST_PROGRAMS)

guest-modules-%:
	@tests/guest/build-modules $* $(GUEST)/$* $(MODULE_FLAGS)
	@tests/guest/cross-build $* $(GUEST)/$*/cross

# A make of its own, which finds the libraries that have just been installed.
GUEST_BUILD = $(SUBMAKE) -s -j$(JOBS) tools $(sort $(KERNELS:%=guest-modules-%))

guest-build: test-deps
	@$(GUEST_BUILD) guest-programs

test: test-deps
	@tests/rig/total '$(SUBMAKE) test-without-guests' \
		'$(SUBMAKE) test-guest SHARE=1 KERNELS="$(SHARING_KERNELS)"'

test-without-guests: test-deps
	@tests/rig/total -j $(JOBS) \
		$(foreach target,$(sort test-host test-tools $(HOST_TESTS)),'$(SUBMAKE) $(target)')

test-guest: guest-build
	@$(RUN_GUESTS) $(if $(SHARE),-s) $(CASES)

test-debug-kernel soak-guest: export GUEST_THREADS ?= multi

test-debug-kernel:
	@tests/rig/total '$(SUBMAKE) test-guest KERNELS=debug' '$(SUBMAKE) test-allocation-faults'

test-allocation-faults: KERNELS = debug
test-allocation-faults:
	@$(SUBMAKE) guest-build KERNELS=debug
	@$(RUN_GUESTS) -t debug

test-harness: guest-build
	@BUILD=$(BUILD) tests/guest/selftest/run $(firstword $(KERNELS))

soak: test-deps
	@tests/rig/total $(foreach target,soak-host test-harness test-guest soak-guest,'$(SUBMAKE) $(target)')

soak-guest: guest-build
	@$(RUN_GUESTS) -t soak $(CASES)

demo: KERNELS = host
demo:
	@tests/rig/install-packages $(patsubst %,tests/packages/%.list,build rig guest)
	@$(GUEST_BUILD) MODULE_FLAGS=
	@BUILD=$(BUILD) tests/demo/run $(firstword $(KERNELS))

lint: test-deps
	@BUILD=$(BUILD) tests/lint
