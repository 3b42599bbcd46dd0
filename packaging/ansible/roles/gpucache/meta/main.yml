# SPDX-License-Identifier: GPL-2.0
---
galaxy_info:
  author: The dm-gpucache developers
  description: Installs dm-gpucache and creates caches
  license: GPL-2.0-only
  min_ansible_version: "2.14"
  platforms:
    - name: Debian
      versions: [bookworm, trixie]
    - name: Ubuntu
      versions: [jammy, noble]
    - name: EL
      versions: ["9"]
