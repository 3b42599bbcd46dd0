# SPDX-License-Identifier: GPL-2.0
---
- name: List the node's caches
  ansible.builtin.command:
    argv: [gcache_assemble, --list]
  register: gpucache_listed
  changed_when: false
  check_mode: false

- name: Create {{ cache.name }}
  ansible.builtin.command:
    argv: >-
      {{ ['gcache_create', '-p', cache.mode]
         + (['--read-only-origin'] if cache.read_only_origin | default(false) | bool else [])
         + (['--optional-ssd'] if cache.optional_ssd | default(false) | bool else [])
         + (['--dataset-version', cache.dataset_version | string]
            if cache.dataset_version is defined else [])
         + (['--wipe'] if cache.wipe | default(false) | bool else [])
         + ['--', cache.name, cache.ssd, cache.origin] }}
    creates: /dev/mapper/{{ cache.name }}
  when: cache.name not in gpucache_listed.stdout_lines | map('split') | map('first')

- name: Load {{ cache.name }}
  ansible.builtin.command:
    argv: [gcache_load, --, "{{ cache.ssd }}", "{{ cache.name }}"]
    creates: /dev/mapper/{{ cache.name }}
  when: cache.name in gpucache_listed.stdout_lines | map('split') | map('first')

- name: Mount {{ cache.name }}
  ansible.builtin.import_tasks: mount.yml
  when: cache.mount is defined
