# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The cmocka programs.
test_text() { text_test; }
test_origins() { origins_test; }
test_status() { status_test; }
test_identity() { identity_test; }
test_topology() { topology_test; }
