#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2154 # dracut sets dracutbasedir, initdir, kernel and moddir

check() {
	require_binaries /usr/sbin/gcache_assemble
}

depends() {
	local queue=("$dracutbasedir"/modules.d/[0-9][0-9]initqueue)

	# From dracut-ng 108 on, the queue in which the boot waits is a module of its own.
	if [ -d "${queue[0]}" ]; then
		echo dm initqueue
	else
		echo dm
	fi
}

installkernel() {
	if modinfo -k "$kernel" dm-gpucache &>/dev/null; then
		hostonly='' instmods dm-gpucache
	elif [ "$(/usr/lib/gpucache/root-caches)" ]; then
		dwarn "gpucache: the root filesystem is on a cache, and Linux $kernel has no dm-gpucache module."
		dwarn "gpucache: that kernel will not boot until 'dkms autoinstall -k $kernel' succeeds."
	fi
}

install() {
	local tool

	for tool in /usr/sbin/gcache_{assemble,check,create,destroy,load,release,remove,stat}; do
		inst_binary "$tool"
		# The rescue shell does not search other prefixes.
		[ -e "$initdir/sbin/${tool##*/}" ] || ln -s "$tool" "$initdir/sbin"
	done
	inst_multiple /usr/lib/gpucache/{start-early,early-done} cat mkdir
	inst_rules 63-zz-gpucache.rules

	mkdir -p "$initdir/etc/gpucache"
	inst_multiple -o /etc/gpucache/origins /etc/gpucache/origins.seen/*
	/usr/lib/gpucache/root-caches >"$initdir/etc/gpucache/early"

	inst_hook pre-trigger 30 "$moddir/gpucache-start.sh"
	inst_hook initqueue/finished 30 "$moddir/gpucache-finished.sh"
	inst_hook emergency 30 "$moddir/gpucache-emergency.sh"
	dracut_need_initqueue
}
