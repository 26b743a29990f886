# Read by build.sh, from the repository's root.
name: crawld
version: ${VERSION}
arch: ${ARCH}
section: net
maintainer: crawld maintainers <root@localhost>
description: |-
  crawl daemon fed and read through SQLite
  Insert URLs into a SQLite database, and crawld fetches them, directly or
  through the FourA API, as fast as their limits allow and never faster.
depends: [ca-certificates, passwd]
recommends: [sqlite3]
deb:
  breaks: ['systemd (<< 247)'] # it has no credentials, so the key would go missing
umask: 0o022
contents:
  - src: dist/linux-${ARCH}/crawld
    dst: /usr/bin/crawld
    expand: true
    file_info: {mode: 0755}
  - src: cmd/packaging/crawld.service
    dst: /lib/systemd/system/crawld.service
    file_info: {mode: 0644}
  - src: cmd/packaging/tmpfiles.conf
    dst: /usr/lib/tmpfiles.d/crawld.conf
    file_info: {mode: 0644}
  - src: cmd/packaging/crawld.toml
    dst: /etc/crawld/crawld.toml
    type: config|noreplace
    file_info: {mode: 0644}
  - src: docs/*.md
    dst: /usr/share/doc/crawld/
    file_info: {mode: 0644}
scripts:
  postinstall: cmd/packaging/postinst
  preremove: cmd/packaging/prerm
  postremove: cmd/packaging/postrm
