# SPDX-License-Identifier: GPL-2.0
---
- name: Find the headers that the node's kernels lack
  ansible.builtin.script: missing-headers
  register: gpucache_missing_headers
  changed_when: false
  check_mode: false

- name: Install the kernel's headers, and the packages if they come from a repository
  ansible.builtin.package:
    use: "{{ 'dnf' if gpucache_uses_dnf else 'apt' }}"
    name: >-
      {{ gpucache_header_packages + gpucache_missing_headers.stdout.split()
         + ([] if gpucache_package_files else ['dm-gpucache-dkms', 'gcache-tools']) }}

- name: Copy the package files
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: /var/cache/gpucache/
    mode: "0644"
  loop: "{{ gpucache_package_files }}"

- name: Install the package files with apt
  ansible.builtin.apt:
    deb: "/var/cache/gpucache/{{ item | basename }}"
  loop: "{{ gpucache_package_files }}"
  when: not gpucache_uses_dnf

- name: Install the package files with dnf
  ansible.builtin.dnf:
    name: "{{ gpucache_package_files | map('basename') | map('regex_replace', '^', '/var/cache/gpucache/') | list }}"
    # `make rpm` signs nothing.
    disable_gpg_check: true
  when: gpucache_uses_dnf and gpucache_package_files | length > 0
