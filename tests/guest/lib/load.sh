# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# Random requests whose results are all verified; see ../programs/blockio/main.c.

# stress OPS [BLOCKIO-OPTION...]
stress() { blockio stress "$vol" seed=$RANDOM ops="$1" "${@:2}"; }

# in_background COMMAND...: like &, which would leave the command's $RANDOM unseeded.
# shellcheck disable=SC2030
in_background() {
	local seed=$RANDOM
	{
		RANDOM=$seed
		"$@"
	} &
}

# start_load [BLOCKIO-OPTION...]: stresses the volume in the background until stop_load.
# shellcheck disable=SC2031
start_load() {
	local seed=$RANDOM
	rm -f load.out
	blockio stress "$vol" seed=$seed "$@" >load.out &
	load_pid=$!
	eventually 30 test -s load.out
}

# Fails if the load met wrong data or an error that it does not tolerate. Sets $load_errors.
# shellcheck disable=SC2034 # The cases use it.
stop_load() {
	kill "$load_pid" || true
	wait "$load_pid"
	expect_match "$(<load.out)" 'requests=[1-9][0-9]* errors=([0-9]+)'
	load_errors=${BASH_REMATCH[1]}
}

# await_progress [WRITES]: waits until the volume has taken that many more writes.
await_progress() { eventually 60 is writes -ge $(($(status_of vol writes) + ${1:-50})); }
