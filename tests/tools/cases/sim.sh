# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# gcache_sim.

# passes COUNT MIB: a fio log that reads so much in order, so many times.
passes() {
	echo 'fio version 2 iolog'
	awk -v count="$1" -v mib="$2" 'BEGIN {
		for (i = 0; i < count * mib * 8; i++) printf "/data read %d 131072\n", i % (mib * 8) * 131072
	}'
}

simulate() { gcache_sim --json "$@"; }

test_prints_a_curve() {
	passes 4 16 >trace
	expect_json "$(simulate -s 32m,8m -s 16384 trace)" \
		'map(.size_bytes / 1048576) == [32, 8, 8] and .[1] == .[2] and
		(.[0] | .read_hit_percent == 75 and .read_bytes == 67108864 and
			.disk_read_bytes == 16777216 and .ssd_data_write_bytes == 16777216) and
		(.[1] | .read_hit_percent == 37.5 and .ssd_bytes > .size_bytes and .ram_bytes > 0)'
	exits 0 'reads 64.0 MiB.*READ HIT.* 8.0 MiB .* 37.5% #{9}[^#].* 75.0% #{19}$' \
		gcache_sim -s 8m,32m - <trace
}

test_reads_around_only_when_asked() {
	passes 1 64 >trace
	expect_json "$(simulate -s 256m trace)" '.[0].read_hit_percent == 0'
	expect_json "$(simulate -s 256m --read-around trace)" \
		'.[0] | .read_hit_percent > 50 and .disk_read_bytes >= .read_bytes'
}

test_block_size_and_mode_count() {
	printf '%s\n' 'fio version 2 iolog' 'a read 1048576 4096' 'a read 1052672 4096' >neighbours
	expect_json "$(simulate -s 4m neighbours)" '.[0].read_hit_percent == 50'
	expect_json "$(simulate -s 4m -b 4k neighbours)" '.[0].read_hit_percent == 0'
	printf '%s\n' 'fio version 2 iolog' 'a write 1048576 4096' >written
	expect_json "$(simulate -s 4m written)" '.[0] | .read_hit_percent == null and .write_bytes == 4096'
	echo 'a read 1048576 4096' >>written
	expect_json "$(simulate -s 4m written)" '.[0].read_hit_percent == 100'
	expect_json "$(simulate -s 4m -p thru written)" '.[0].read_hit_percent == 100'
	expect_json "$(simulate -s 4m -p around written)" '.[0].read_hit_percent == 0'
}

test_takes_requests_of_any_size_in_the_smallest_cache() {
	local mode
	printf '%s\n' 'fio version 2 iolog' 'a write 0 100000000' 'a read 1 100000000' 'a write 513 7' \
		'a read 0 0' 'a trim 0 2000000000000' 'a read 2251799813681152 4096' >trace
	for mode in back thru around; do
		expect_json "$(simulate -s 256k,3m -b 256k -p $mode trace)" 'all(.read_bytes == 100004352)'
	done
}

# A miss, a hit, a miss in another file, and a miss after a discard.
SAME_REQUESTS='.[0] | .read_bytes == 262144 and .read_hit_bytes == 65536 and .write_bytes == 4096'

test_reads_fio_logs() {
	cat >two <<-'END'
		fio version 2 iolog
		/a add
		/a open
		/a read 1048576 65536
		/a wait 1000 0
		/a read 1048576 65536
		/b read 1048576 65536
		/a write 4194304 4096
		/a sync 0 0
		/a trim 1048576 65536
		/a read 1048576 65536
		/a close
	END
	awk 'NR == 1 { $3 = 3 } NR > 1 { $1 = NR " " $1 } 1' two >three
	{ printf '\xef\xbb\xbf# saved by an editor\n\n' && sed 's/ /\t /g; s/$/\r/' two; } >edited
	{ head -n 5 two && head -n 1 three && tail -n +6 three; } >appended
	for trace in two three edited appended; do
		expect_json "$(simulate -s 4m $trace)" "$SAME_REQUESTS"
	done
	expect_json "$(head -c -10 two | simulate -s 4m -)" "$SAME_REQUESTS"
}

# Each file is read twice. Two that were taken for one, or a line that was skipped, would show.
test_reads_odd_names_as_fio_writes_them() {
	local name deep names
	deep=$(printf 'a long folder/%.0s' {1..17})
	mkdir -p 'my data' "$deep"
	names=('my data/set.bin' 'a b' 'a  b' $'a\tb' 'a b ' 'a b  ' 'shard 1 2' 'x read 0 4096' 'to add' read
		'fio version 2 iolog' $'donn\xc3\xa9es \xe6\x97\xa5' $'latin\xe9' "it's \"x\" [1] 100%s"
		"${deep}f" "$(printf 'w %.0s' {1..30})w")
	for name in "${names[@]}"; do
		# fio strips the blanks at the end of an option, but not those before a separator.
		fio --name=job --filename="$name:" --size=64k --bs=64k --loops=2 --write_iolog=three >/dev/null
	done
	grep -qE '^[0-9]+ a b   read 0 65536$' three
	sed -E 's/^fio version 3/fio version 2/; s/^[0-9]+ //' three >two
	sed 's/$/\r/' three >returns
	for trace in three two returns; do
		expect_json "$(simulate -s 8m $trace)" \
			".[0] | .read_bytes == ${#names[@]} * 131072 and .read_hit_percent == 50"
	done
}

# As blkparse -s prints them, with and without -h. The last line is that of version 1.3.
test_reads_odd_names_of_programs() {
	local name
	for name in 'Web Content' 'a b c d e f g' '(sd-pam)' 'x] [y' 'tmux: server' '' '8 + 8' $'\xe6\x97\xa5\xe6'; do
		echo "  9,0    0        1     0.100000000   698  Q   R 2048 + 128 [$name]"
		echo "  9,0    0        2     0.200000000   698  Q FWS [$name]"
		printf '%s\n' "$name (698)" "$name (698, ...)" >>summary
	done >events
	echo 'Trace started at Mon Jan  5 10:00:00 2026' | cat events summary - >trace
	expect_json "$(simulate -s 4m trace)" '.[0] | .read_bytes == 524288 and .read_hit_percent == 87.5'
}

test_reads_blkparse_text() {
	cat >all <<-'END'
		Input file md0.blktrace.0 added
		  9,0    1        1     0.000000000   697  A   R 2048 + 128 <- (253,0) 0
		  9,0    1        2     0.000001000   697  Q   R 2048 + 128 [python]
		  9,0    1        3     0.000002000   697  P   N [python]
		  9,0    1        4     0.000003000   697 UT   N [python] 1
		  9,0    1        0     0.000004000     0  m   N md read
		  9,0    1        5     0.000005000     0  C   R 2048 + 128 [0]
		  9,0    0        1     0.100000000   698  Q  RA 2048 + 128 [data loader]
		259,1    0        2     0.200000000   698  Q  RM 2048 + 128 [python]
		  9,0    0        3     0.300000000   301  Q FWFS 8192 + 8 [jbd2/md0-8]
		  9,0    0        4     0.400000000   301  Q FWS [jbd2/md0-8]
		  9,0    0        5     0.500000000   302  Q   R 36 (12 00 00 00 24 00 ..) [smartd]
		  9,0    0        6     0.600000000   303  Q  DS 2048 + 128 [fstrim]
		  9,0    0        7     0.700000000   697  Q   R 2048 + 128 [python]
		CPU0 (md0):
		 Reads Queued:           4,      256KiB	 Writes Queued:           1,        4KiB
		 Read depth:             1        	 Write depth:             1
		 IO unplugs:             0        	 Timer unplugs:           1

		Total (md0):
		Throughput (R/W): 365KiB/s / 5KiB/s
		Events (md0): 13 entries
		Skips: 0 forward (0 -   0.0%)
	END
	sed 's/ Q / D /' all >dispatched
	tr '\n' '\r' <all >returns
	for trace in all dispatched returns; do
		expect_json "$(simulate -s 4m $trace)" "$SAME_REQUESTS"
	done
}

test_names_the_line_that_it_cannot_read() {
	local line event='9,0 0 1 0.1 5 Q'
	for line in 'a read 0' 'a read x 1' 'a read -1 1' 'a read 0 4k' 'a read 0 1 2' 'a reed 0 1' 'a' \
		'a read 0 18446744073709551615' 'a read 18446744073709551615 1' 'a sync x' \
		'fio version 1 iolog' "a read 0 $(printf %9000s 1)"; do
		printf '%s\n' 'fio version 2 iolog' '' "$line" 'a read 0 1' >trace
		exits 1 '^gcache_sim: trace, line 3: ' gcache_sim -s 4m trace
	done
	for line in "$event" "$event R" "$event R 8" "$event R 8 + x" "$event 8 + 8" "${event/Q/?} R 8 + 8" \
		"$event R 8 + 4294967296" 'some words'; do
		printf '%s\n' "$event R 0 + 8 [a]" "$line" >trace
		exits 1 'trace, line 2: ' gcache_sim -s 4m trace
	done
	printf '%s\n' 'fio version 3 iolog' '1 a add' '2 a read 403 a read 0 4096' >trace
	exits 1 'line 3: no line adds.*several jobs' gcache_sim -s 4m trace
	exits 1 'standard input, line 1: .*neither' gcache_sim -s 4m - <<<'a read 0 4096'
	passes 1 1 | gzip >packed
	exits 1 'line 1: .*not plain text' gcache_sim -s 4m packed
}

# Such an SSD has 39 GiB of metadata, of which the simulation touches next to none.
test_largest_size_needs_only_the_memory_of_its_index() {
	printf '%s\n' 'fio version 2 iolog' 'a read 0 4096' 'a read 0 4096' >trace
	expect_json "$(simulate -s 15t -b 256k trace)" '.[0].read_hit_percent == 50'
}

test_refuses_what_it_cannot_run() {
	passes 0 0 >trace
	exits 1 'holds no reads or writes' gcache_sim -s 4m trace
	exits 1 'cannot open absent' gcache_sim -s 4m absent
	exits 1 'cannot read .*directory' gcache_sim -s 4m .
	exits 2 'give the sizes' gcache_sim trace
	exits 2 "'' is not a size" gcache_sim -s 4m, trace
	exits 2 'counts sectors' gcache_sim -s 100 trace
	exits 2 'to 15t' gcache_sim -s 16t trace
	exits 2 'power of two' gcache_sim -s 4m -b 12k trace
	exits 2 'not a mode' gcache_sim -s 4m -p fast trace
}
