# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# gcache_warm and gcache_bench, as far as they go without a cache.
test_parts() { warm_test; }

test_usage() {
	exits 2 'expected PATH' gcache_warm --pin
	exits 2 'only one of' gcache_warm --pin --status .
	exits 2 'only with plain' gcache_warm --pin --partial .
	exits 2 'only with --pin' gcache_warm . --run true
	exits 2 'needs a COMMAND' gcache_warm --pin . --run
	exits 2 'such as 12h' gcache_warm --pin --for 12 .
	exits 2 'takes none' gcache_warm --list --from-file list
	exits 2 'unexpected operand' gcache_warm --list .
	exits 2 'at least 16' gcache_bench --size 4g5 .
	exits 2 'at least 16' gcache_bench --size 1m .
}

test_example_jobs_parse() {
	local job
	for job in "$TOP"/examples/*.fio; do
		FILE=scratch OFFSET=0 SIZE=1m AMOUNT=1m SEED=1 fio --parse-only --warnings-fatal "$job"
	done
}
