# SPDX-License-Identifier: GPL-2.0
# gcache_warm finds ext4's inodes with libext2fs.
TOOL_PACKAGES += ext2fs
