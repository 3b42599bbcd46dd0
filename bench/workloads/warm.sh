# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The runner sets $subject, $dev, $ssd, $raid and $mbps.
# gcache_warm on 4,000 files of 50 to 150 KiB in 40 folders on ext4, with nothing cached on the SSD
# or in memory. Rates count only the files' bytes, and warm's time includes its walk.

warm_set() { "$(dirname "$(command -v gcache_warm)")/../guest/bin/dataset" "$1" /run/warm/set files=4000 size=100K classes=40; }
warm_ratio() { awk "BEGIN { printf \"%.1f\", $1 }"; }
warm_counter() { dmsetup status cached | grep -oP " $1=\K[0-9]+"; }

warm() {
	is_ours || return 0
	local bytes seconds shuffled start elapsed rate
	detach
	gcache_destroy "$ssd" >/dev/null
	mkdir -p /run/warm
	mkfs.ext4 -q -N 49152 -J size=16 -E lazy_itable_init=0,lazy_journal_init=0,nodiscard "$raid"
	mount "$raid" /run/warm
	warm_set make
	umount /run/warm

	mount -o ro "$raid" /run/warm
	read -r bytes seconds < <(warm_set read)
	umount /run/warm
	shuffled=$(warm_ratio "$bytes / $seconds / 1e6")
	report warm.array-shuffled "$shuffled" MB/s
	dev=$raid io --readonly --rw=read --bs=1m --size=256m --iodepth=16
	report warm.array-sequential "$mbps" MB/s

	attach
	mount "$dev" /run/warm
	copy_to_ram gcache_warm
	start=$EPOCHREALTIME
	"${loader[@]}" "$ram/gcache_warm" /run/warm/set >/dev/null 2>/run/warm.log || { cat /run/warm.log >&2 && return 1; }
	elapsed="$EPOCHREALTIME - $start"
	rate=$(warm_ratio "$bytes / ($elapsed) / 1e6")
	report warm "$rate" MB/s
	report warm.of-sequential "$(warm_ratio "100 * $rate / $mbps")" %
	report warm.times-shuffled "$(warm_ratio "$rate / $shuffled")" x

	umount /run/warm
	mount "$dev" /run/warm
	dmsetup message cached 0 reset_stats
	warm_set read >/dev/null
	report warm.next-epoch-hits "$(warm_ratio "100 * $(warm_counter read_hit_bytes) / $(warm_counter read_bytes)")" %
	umount /run/warm
}
