# SPDX-License-Identifier: GPL-2.0
---
- name: Install dm-gpucache
  ansible.builtin.import_tasks: install.yml
  tags: gpucache_install

- name: Set up each cache
  ansible.builtin.include_tasks: cache.yml
  loop: "{{ gpucache_caches }}"
  loop_control:
    loop_var: cache
    label: "{{ cache.name }}"
