# SPDX-License-Identifier: GPL-2.0
# Other kernels, architectures and page sizes. See docs/internals/testing.md.
PLATFORMS ?= 5.10 arm64 ppc64el
PLATFORM_CASES ?= verify power sectors

.PHONY: test-platforms test-exchange

test-platforms: test-deps
	@tests/rig/total '$(SUBMAKE) test-guest KERNELS=newest' \
		'$(SUBMAKE) test-guest KERNELS="$(PLATFORMS)" CASES="$(PLATFORM_CASES)"' \
		'$(SUBMAKE) test-exchange'

test-exchange: KERNELS = newest $(PLATFORMS)
test-exchange:
	@$(SUBMAKE) guest-build KERNELS='$(KERNELS)'
	@rm -f $(GUEST)/*/logs/exchange.*
	@tests/rig/total '$(RUN_GUESTS) -t leave' '$(RUN_GUESTS) -t take'
