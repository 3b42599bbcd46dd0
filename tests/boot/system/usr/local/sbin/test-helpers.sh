# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the scenarios' commands use inside a guest.

mount_share() {
	mount -t 9p -o trans=virtio,msize=512000,X-mount.mkdir share /share
}

# await SECONDS COMMAND...
await() {
	local deadline=$((SECONDS + $1))
	until "${@:2}" &>/dev/null; do
		[ $SECONDS -lt $deadline ] || { "${@:2}"; return; }
		sleep 2
	done
}

await_boot() {
	await 150 systemctl is-active multi-user.target
}

# fails PATTERN COMMAND...: the command must fail, and say something that matches.
fails() {
	local output
	output=$(trap - ERR; "${@:2}" 2>&1) && { echo "succeeded: $output"; return 1; }
	echo "$output"
	grep -qE -- "$1" <<<"$output"
}

same() {
	[ "$1" = "$2" ] || { echo "'$1' is not '$2'"; return 1; }
}

# figure CACHE KEY
figure() {
	[[ " $(dmsetup status "$1") " =~ \ $2=([^ ]*)\  ]] && echo "${BASH_REMATCH[1]}"
}

is_dirty() {
	[ "$(figure "$1" dirty_bytes)" -gt 0 ]
}

# Keeps the cache's dirty data from being written back while the test looks elsewhere.
stay_dirty() {
	dmsetup message "$1" 0 set idle_delay_seconds=0
}

# mounted_from DIRECTORY DM-NAME
mounted_from() {
	same "$(lsblk -ndo NAME "$(findmnt -no SOURCE --mountpoint "$1")")" "$2"
}

# unit_says UNIT PATTERN
unit_says() {
	grep -E -- "$2" <(journalctl --quiet --boot --output=cat --unit "$1")
}

# journal_says CACHE PATTERN
journal_says() {
	unit_says "gpucache@$1" "$2"
}

# write_data DIRECTORY NAME [MIB]: durable, with its checksum beside it.
write_data() {
	head -c "${3:-4}M" /dev/urandom >"$1/$2"
	(cd "$1" && cksum "$2" >"$2.sum")
	sync --file-system "$1"
}

# verify_data DIRECTORY NAME...
verify_data() {
	local name
	for name in "${@:2}"; do
		same "$(cd "$1" && cksum "$name")" "$(cat "$1/$name.sum" || echo missing)"
	done
}

# is_warm CACHE MIB: the SSD served at least that much, and 90% of all reads.
is_warm() {
	local hits reads
	hits=$(figure "$1" read_hit_bytes) reads=$(figure "$1" read_bytes)
	echo "$hits of $reads bytes were hits"
	((hits >= $2 << 20 && hits * 10 >= reads * 9))
}

# The files that a system keeps over an upgrade, and that go into its initramfs.
export_configuration() {
	mount_share
	tar -cf /share/configuration.tar -C / --ignore-failed-read --warning=none etc/{gpucache,fstab} \
		etc/{crypttab,vault.key,mdadm/mdadm.conf,lvm/lvmlocal.conf}
	/usr/lib/gpucache/root-caches >/share/root-caches
	# 9p does not survive a suspend.
	umount /share
}
