# SPDX-License-Identifier: GPL-2.0
# usage: awk -v plot=FILE.svg -f table.awk GOALS RESULTS...
# Prints the figures as a Markdown table, and plots gpucache against the best peer on each.
# Exits with 1 if gpucache misses a goal.

FNR == NR {
	if ($1 !~ /^#/) {
		order[++figures] = $1
		less_is_better[$1] = $2 == "<="
		goal[$1] = $3
	}
	next
}

NF == 4 && $2 in goal && $3 ~ /^[0-9.]+$/ {
	if (!($1 in seen))
		subject[++subjects] = $1
	seen[$1]
	value[$1, $2] = $3
	unit[$2] = $4
}

function better(figure, a, b) { return less_is_better[figure] ? a + 0 < b + 0 : a + 0 > b + 0 }

function best_peer(figure,    i, name, best) {
	for (i = 1; i <= subjects; i++) {
		name = subject[i]
		if (name !~ /^(gpucache|unchecked|raid|ssd)$/ && (name, figure) in value &&
		    (best == "" || better(figure, value[name, figure], best)))
			best = value[name, figure]
	}
	return best
}

# Above 1, ours is better. Shares of 0% have no ratio.
function ratio(figure, other,    ours) {
	ours = ("gpucache", figure) in value ? value["gpucache", figure] : 0
	if (unit[figure] == "%" || !(ours + 0) || !(other + 0))
		return ""
	return sprintf("%.2f", less_is_better[figure] ? other / ours : ours / other)
}

function verdict(figure) {
	if (goal[figure] == "" || !(("gpucache", figure) in value))
		return ""
	if (better(figure, goal[figure], value["gpucache", figure]))
		missed[figure] = missed_any = ", **missed**"
	return (less_is_better[figure] ? "at most " : "") goal[figure] missed[figure]
}

function cell(name, figure,    number) {
	if (!((name, figure) in value))
		return ""
	number = value[name, figure]
	return number >= 100 ? sprintf("%.0f", number) : number
}

function print_table(    i, j, figure, row, rule) {
	row = "| Figure |"
	rule = "|---|"
	for (j = 1; j <= subjects; j++) {
		row = row " " (subject[j] == "raid" ? "Bare array" : subject[j] == "ssd" ? "SSD alone" : \
			subject[j] == "unchecked" ? "Checksums off" : subject[j]) " |"
		rule = rule "--:|"
	}
	print row " × array | × best peer | Goal |\n" rule "--:|--:|--:|"
	for (i = 1; i <= figures; i++) {
		if (!((figure = order[i]) in unit))
			continue
		row = "| " figure ", " unit[figure] " |"
		for (j = 1; j <= subjects; j++)
			row = row " " cell(subject[j], figure) " |"
		print row " " ratio(figure, cell("raid", figure)) " | " ratio(figure, best_peer(figure)) " | " verdict(figure) " |"
	}
}

function x_of(times) { return 260 + 90 * log(times) / log(2) }

function draw_plot(    i, times, x, y, bars) {
	y = 40
	for (i = 1; i <= figures; i++) {
		if (!(order[i] in unit) || (times = ratio(order[i], best_peer(order[i]))) == "")
			continue
		x = x_of(times < 0.5 ? 0.5 : times > 16 ? 16 : times)
		bars = bars sprintf("<text x='10' y='%d'>%s</text><rect x='%.1f' y='%d' width='%.1f' height='14' fill='%s'/>" \
			"<text x='%.1f' y='%d'>%s×</text>\n", y + 12, order[i], x < 260 ? x : 260, y, x < 260 ? 260 - x : x - 260,
			x < 260 ? "#c0504d" : "#2f6fb0", (x < 260 ? 260 : x) + 6, y + 12, times)
		y += 22
	}
	printf "<svg xmlns='http://www.w3.org/2000/svg' width='700' height='%d' font-family='sans-serif' font-size='13'>\n" \
		"<rect width='100%%' height='100%%' fill='white'/>\n" \
		"<text x='10' y='22' font-weight='bold'>gpucache against the best peer on each line (log scale; modelled disks)</text>\n" \
		"%s<path d='M260 34V%d' stroke='black'/>\n</svg>\n", y + 10, bars, y >plot
}

END {
	print_table()
	if (plot != "")
		draw_plot()
	exit missed_any != ""
}
