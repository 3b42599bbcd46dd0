# SPDX-License-Identifier: GPL-2.0
# For ./run. Reads the lines "file PATH", then "include PATH NAME" and "symbol PATH NAME TYPE".

BEGIN {
	CORE = "dm-gpucache/core"
	LIB = "tools/lib"
	CONTROL = CORE "/control"
	layers = split(order, folders)
	for (i = 1; i <= layers; i++)
		rank[folders[i]] = i
}

function complain(file, text) {
	print file ": " text
	failed = 1
}

# Control implements the public header.
function folder(file) {
	if (file == CORE "/gpucache.h")
		return CONTROL
	sub(/\/[^\/]*$/, "", file)
	return file
}

function is_layered(file) { return index(file, CORE "/") == 1 || index(file, LIB "/") == 1 }

# The environment, in dm-gpucache/kernel and user, has no rank: it and the core call each other.
function points_up(from, to) {
	if (!(folder(from) in rank))
		return 0
	if (folder(to) in rank)
		return rank[folder(to)] > rank[folder(from)]
	return to ~ /^tools\//
}

function normalize(path) {
	while (sub(/\/\.\//, "/", path) || sub(/[^\/.]+\/\.\.\//, "", path))
		;
	return path
}

# Empty for a header of the system or of the environment.
function resolve(from, name,    places, i, path) {
	sub(/\/[^\/]*$/, "", from)
	split(from " " CORE " " LIB, places)
	for (i = 1; i in places; i++)
		if ((path = normalize(places[i] "/" name)) in exists)
			return path
	return ""
}

# A header that includes its folder's state.h is as private as that.
function spread_privacy(    i, grown) {
	do {
		grown = 0
		for (i = 1; i <= includes; i++)
			if (included[i] in private && !(includer[i] in private) &&
			    folder(includer[i]) == folder(included[i]))
				grown = private[includer[i]] = 1
	} while (grown)
}

function check_include(from, to) {
	if (points_up(from, to))
		complain(from, "includes " to ", which is above it")
	else if (to in private && folder(from) != folder(to) && index(from, CONTROL "/") != 1)
		complain(from, "includes " to ", which is private to its folder and control")
}

$1 == "file" {
	exists[$2]
	if (is_layered($2) && !(folder($2) in rank))
		complain($2, "its folder is not in the order in tests/layers/run")
	if (index($2, CORE "/") == 1 && $2 ~ /\/state\.h$/)
		private[$2] = 1
}

$1 == "include" && (header = resolve($2, $3)) != "" {
	includer[++includes] = $2
	included[includes] = header
}

$1 == "symbol" && $4 ~ /^[Uvw]$/ {
	user[++uses] = $2
	used[uses] = $3
	next
}

# A tool may have a name that the library has too, and the library then means its own.
$1 == "symbol" && (is_layered($2) || !($3 in home)) { home[$3] = $2 }

END {
	spread_privacy()
	for (i = 1; i <= includes; i++)
		check_include(includer[i], included[i])
	for (i = 1; i <= uses; i++)
		if (used[i] in home && points_up(user[i], home[used[i]]))
			complain(user[i], "uses " used[i] " of " home[used[i]] ", which is above it")
	exit failed
}
