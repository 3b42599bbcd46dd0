# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Every tool's --help, man page and completion agree.

tool_names() { basename -s .c "$TOP"/tools/gcache_*.c; }

complaint() { "$@" 2>&1 || true; }

# completions TOOL WORD...: what is offered for the last word.
completions() {
	# shellcheck disable=SC2034 # The completions read them.
	local COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY=()
	# shellcheck source=/dev/null
	. "$TOP/tools/completion/$1"
	"_$1" "$1" "${@: -1}" "${@: -2:1}"
	echo " ${COMPREPLY[*]} "
}

test_each_option_is_documented_and_completed() {
	local tool option manual offered
	for tool in $(tool_names); do
		expect "$("$tool" --version)" = "$tool (dm-gpucache) $(<"$TOP/VERSION")"
		refused "Try '$tool --help'" "$tool" --no-such-option
		mandoc -Tlint -Werror "$TOP/tools/man/$tool.8"
		manual=$(sed 's/\\-/-/g' "$TOP/tools/man/$tool.8")
		offered=$(completions "$tool" --)
		for option in $("$tool" --help | grep -oE -- '--[a-z][a-z-]+'); do
			expect_match "$manual" "$option"
			expect_match "$offered" " $option "
		done
	done
}

test_each_command_and_setting_is_documented_and_completed() {
	local word
	for word in $(complaint gcache_ctl vol unknown | sed -n 2p); do
		expect_match "$(completions gcache_ctl vol '')" " $word "
		grep -qF -- "fB${word//-/\\-}" "$TOP/tools/man/gcache_ctl.8"
	done
	expect "$word" = retire
	for word in $(complaint gcache_ctl vol get unknown | sed -n 's/^  \([a-z_]*\)=.*/\1/p'); do
		expect_match "$(completions gcache_ctl vol set '')" " $word "
		grep -qF "$word" "$TOP/tools/man/gcache_ctl.8"
	done
	expect_match "$word" _
}
