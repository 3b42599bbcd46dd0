# SPDX-License-Identifier: GPL-2.0
# Installation, and boots of a real Debian system. See docs/internals/testing.md.
SCENARIOS ?=
HOST_TESTS += test-install

SUITE ?= trixie
TARGETS ?= demo test
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: test-install test-boot test-fresh

test-install: test-deps tools
	@tests/boot/check-install

test-boot: test-deps
	@$(MAKE) --no-print-directory deb
	@$(AS_ROOT) tests/boot/run $(BUILD)/deb $(BUILD)/boot $(SCENARIOS)

test-fresh: test-deps
	@$(AS_ROOT) tests/boot/fresh-root $(SUITE) $(abspath $(BUILD))/fresh $(TARGETS)
