# SPDX-License-Identifier: GPL-2.0
# gcache_bench has the example job files built in.
$(BUILD)/tools/tools/bench/fio.o: $(wildcard examples/*.fio)
