# SPDX-License-Identifier: GPL-2.0
# The tools on image files, under ASan and UBSan. Their guest cases are tests/guest/cases/tool_*.sh.
TOOL_TEST_BUILD := $(BUILD)/tool-tests
TOOL_TEST_CFLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
TOOL_TEST_PROGRAMS = $(patsubst tests/tools/%.c,$(BUILD)/test-bin/%,$(wildcard tests/tools/*.c))

.PHONY: test-tools tool-test-programs

test-tools: test-deps
	@$(MAKE) --no-print-directory -s -j$(JOBS) BUILD=$(TOOL_TEST_BUILD) \
		CFLAGS='$(TOOL_TEST_CFLAGS)' tool-test-programs
	@tests/tools/run $(TOOL_TEST_BUILD)

tool-test-programs: tools $(TOOL_TEST_PROGRAMS)

$(BUILD)/test-bin/%: tests/tools/%.c $(call tool_objects,$(wildcard tools/stat/*.c)) $(TOOL_LIB)
	@mkdir -p $(@D)
	$(CC) $(TOOL_CPPFLAGS) -Itools $(WARNINGS) -Wno-unused-parameter $(CFLAGS) -o $@ $^ \
		$(TOOL_LIBS) -lcmocka
