# SPDX-License-Identifier: GPL-2.0
# LVM for the guests; see tests/guest/lib/lvm.sh.
.PHONY: guest-lvm
guest-build: guest-lvm

guest-lvm: test-deps
	@tests/guest/unpack-lvm $(BUILD)/guest/lvm
