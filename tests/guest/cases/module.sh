# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The module as a whole.

test_loads_and_unloads() {
	expect_match "$(dmsetup targets)" gpucache
	expect "$(</sys/module/dm_gpucache/version)" = "$(<"$TOP/VERSION")"
	rmmod dm_gpucache
	expect "$(dmsetup targets | grep -c gpucache)" = 0
}
