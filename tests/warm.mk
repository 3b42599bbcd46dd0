# SPDX-License-Identifier: GPL-2.0
$(BUILD)/test-bin/warm_test: tests/tools/warm_test.c \
		$(call tool_objects,$(wildcard tools/warm/*.c)) $(TOOL_LIB)
	@mkdir -p $(@D)
	$(CC) $(TOOL_CPPFLAGS) -Itools $(WARNINGS) -Wno-unused-parameter $(CFLAGS) -o $@ $^ \
		$(TOOL_LIBS) -lcmocka
