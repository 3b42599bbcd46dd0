# SPDX-License-Identifier: GPL-2.0
# Installation, and boots of a real Debian system. See docs/internals/testing.md.
SCENARIOS ?=
HOST_TESTS += test-install

.PHONY: test-install test-boot

test-install: test-deps tools
	@tests/boot/check-install

test-boot: test-deps
	@$(MAKE) --no-print-directory deb
	@$(if $(filter 0,$(shell id -u)),,sudo) tests/boot/run $(BUILD)/deb $(BUILD)/boot $(SCENARIOS)
