# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# gcache_stat's forms of output, and what Prometheus makes of them.
well='checksums=1 state=ok mode=back target_mode=back cache_bytes=512000000000 used_bytes=256000000000
	dirty_bytes=1073741824 read_bytes=4000 read_hit_bytes=3000 idle_delay_seconds=30'
well=${well//$'\t'/}
odd_name=$'a"b\\c|\'=\n\xff'

use_prometheus() { PATH=$("$TOP/tests/tools/prometheus"):$PATH; }

test_table_fits_80_columns() {
	local name huge=18446744073709551615
	name=$(printf 'n%.0s' {1..127})
	render table home_cached "$well" >out
	expect_match "$(<out)" 'home_cached +back +ok +477 GiB +50.0% +1.0 GiB +75.0% +-'
	render table "$name" "$well state=ssd_failed lost_bytes=4096 reads=99999999999999 read_bytes=$huge" >>out
	render table "$name" "$well origin_failing=1" other linear >>out
	expect "$(wc -L <out)" -le 80
}

test_health() {
	local code words status
	while IFS='|' read -r code words status; do
		exits "$code" "^GPUCACHE [A-Z]+ - vol: .*$words.* \| 'vol_read_hits'=75.0% " render check vol "$well $status"
		expect_json "$(render json vol "$well $status")" \
			".[0] | .health == [\"ok\", \"warning\", \"critical\"][$code] and (.problems == []) == ($code == 0)"
	done <<-'END'
		0|1.0 GiB dirty|
		0|mode back|target_mode=thru draining=1
		1|1 I/O error\.|ssd_read_errors=1
		1|origin has had 2|disk_write_errors=2
		1|retired|state=retired dirty_bytes=0
		2|writes fail until|state=ssd_failed dirty_bytes=0
		2|failed with 1.0 GiB|state=ssd_failed
		2|given up|state=retired
		2|is lost|lost_bytes=4096 ssd_read_errors=1
		2|origin is failing|origin_failing=1
		0|1.0 GiB dirty|ssd_wait_ms=59999 disk_wait_ms=59999
		2|The SSD /dev/block/8:0 has not answered for 1m00s|ssd_wait_ms=60000
		2|The origin /dev/block/9:0 has not answered for 2m10s.* The SSD has had|disk_wait_ms=130000 ssd_read_errors=1
		1|Writeback is paused|writeback_paused=1
		1|is retired|state=retired dirty_bytes=0 ssd_wait_ms=60000
		1|extents are used up .15600000 of 15625000.* at 50% full.* -b 16k |extents=15625000 used_extents=15600000 block_bytes=32768
		1|-b 4k |extents=1984 used_extents=1958 block_bytes=32768 cache_bytes=65011712 used_bytes=8019968
		0|1.0 GiB dirty|extents=1000 used_extents=990 block_bytes=32768 used_bytes=500000000000
		0|1.0 GiB dirty|extents=1000 used_extents=500 block_bytes=32768
	END
	exits 2 '^GPUCACHE CRITICAL - c: .*; b: There is no SSD.*; a: ' render check a "$well" b linear c "$well lost_bytes=1"
	exits 3 'no cache is loaded' render check
}

test_a_cache_that_caches_nothing_says_so() {
	exits 0 'NOTE: vol: With write_only=1' render table vol "$well mode=around target_mode=around write_only=1"
	exits 0 'NOTE: vol: With write_only=1, reads are not cached' render table vol "$well write_only=1"
	expect_json "$(render json vol "$well write_only=1")" '.[0] | .problems == [] and (.notes | length) == 1'
	[[ $(render table vol "$well") != *NOTE* ]]
}

test_names_stay_text() {
	expect_json "$(render json "$odd_name" "$well")" '.[0].name == "a\"b\\c|\u0027=\n?"'
	expect "$(render check "$odd_name" "$well" | tr -dc '|\n' | tr '\n' n)" = '|n'
}

test_metrics_pass_promtool() {
	use_prometheus
	render prometheus | promtool check metrics
	render prometheus "$odd_name" "$well timed_hit_ns=1000000007" b linear >out
	promtool check metrics <out
	grep -qxF 'gpucache_timed_read_seconds_total{cache="a\"b\\c|'\''=\n?",result="hit"} 1.000000007' out
	grep -qxF 'gpucache_state{cache="b",state="detached"} 1' out
}

test_figures_reach_the_metrics() {
	local line
	render prometheus v "$well disk_wait_ms=61005 failed_hits=3 padded_bytes=8192 padding=1 stripe_bytes=1048576" >out
	for line in 'device_wait_seconds{cache="v",device="origin"} 61.005' 'failed_hits_total{cache="v"} 3' \
		'padded_bytes_total{cache="v"} 8192' 'padding{cache="v"} 1' 'stripe_bytes{cache="v"} 1048576'; do
		grep -qxF "gpucache_$line" out || fail "no $line"
	done
}

test_alert_rules() {
	local metric
	use_prometheus
	promtool test rules "$TOP/tests/tools/alerts_test.yml"
	render prometheus vol "$well" >out
	while read -r metric; do
		grep -q "^$metric{" out || fail "no metric $metric"
	done < <(grep -o 'gpucache_[a-z_]*' "$TOP/tools/monitoring/alerts.yml")
}

# Five minutes of a cache in which every counter grows, up to the time $1.
history_until() {
	local step key status
	for step in {1..6}; do
		status=$well
		for key in {read,write,read_hit,write_hit,fill,cleaned}_bytes {,used_}extents timed_{hits,misses,hit_ns,miss_ns}; do
			status+=" $key=$((step * 1000))"
		done
		render prometheus vol "$status" | sed "/^#/d; s/{/{instance=\"node\",/; s/\$/ $(($1 - 360 + step * 60))/"
	done
	echo '# EOF'
}

test_dashboard_queries_have_answers() {
	local now=$EPOCHSECONDS query address count=0
	use_prometheus
	history_until "$now" >history.txt
	promtool tsdb create-blocks-from openmetrics history.txt data
	echo '{}' >config.yml
	prometheus --config.file=config.yml --storage.tsdb.path=data --web.listen-address=127.0.0.1:0 2>log &
	# shellcheck disable=SC2064 # The process is known now.
	trap "kill $!" EXIT
	eventually 60 grep -q 'Server is ready' log
	address=$(sed -n 's/.*"Listening on" address=\(127.0.0.1:[0-9]*\).*/\1/p' log)
	expect -n "$address"
	while read -r query; do
		expect_json "$(no_proxy=127.0.0.1 promtool query instant -o json --time "$now" "http://$address" "$query")" \
			'length > 0 and all(.metric.cache == "vol" and .value[1] != "NaN")'
		count=$((count + 1))
	done < <(jq -r '.panels[].targets[].expr | gsub("\\$(instance|cache)"; ".*") |
		gsub("\\$__rate_interval"; "4m")' "$TOP/tools/monitoring/dashboard.json")
	expect $count -ge 14
	expect_json "$(<"$TOP/tools/monitoring/dashboard.json")" 'all(.panels[]; .description | length > 20)'
}

test_corruption_and_the_age_of_dirty_data_are_told() {
	local dirty="$well mode=back target_mode=back dirty_bytes=4096 cache_bytes=1073741824 max_dirty_seconds=300"
	exits 1 'wrong data 2 times' render check vol "$well checksum_errors=2"
	exits 0 'has no checksums' render check vol "$well checksums=0"
	exits 0 'vol: the array is 12 s behind' render table vol "$dirty idle_delay_seconds=30 oldest_dirty_seconds=12"
	exits 0 'has not kept up' render check vol "$dirty idle_delay_seconds=30 oldest_dirty_seconds=301"
	exits 0 'idle_delay_seconds=0, max_dirty_seconds does not hold' render check vol "$dirty idle_delay_seconds=0"
	exits 0 'writeback_rate_kb=1000, max_dirty_seconds=300 does not' render check vol "$dirty idle_delay_seconds=30 writeback_rate_kb=1000"
	[[ $(render table vol "$dirty idle_delay_seconds=30 writeback_rate_kb=100000") != *NOTE* ]]
}
