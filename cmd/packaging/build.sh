#!/usr/bin/env bash
# Builds static binaries, and a .deb for each Linux target, into dist/.
#
#   cmd/packaging/build.sh                            this machine's target
#   cmd/packaging/build.sh linux/arm64 darwin/arm64   these targets
#   VERSION=1.2.0 cmd/packaging/build.sh              by default, the latest v* tag or a snapshot
set -euo pipefail
cd "$(dirname "$0")/../.."

nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

if [ -z "${VERSION:-}" ]; then
	# 1.2.0-3-gabc becomes 1.2.0+3.gabc, which dpkg sorts after 1.2.0.
	VERSION=$(git describe --tags --match 'v[0-9]*' 2>/dev/null | sed -E 's/-([0-9]+)-g/+\1.g/') ||
		VERSION=0.1.0-dev.$(date -u +%Y%m%d%H%M%S)
fi
VERSION=${VERSION#v}
if ! [[ $VERSION =~ ^[0-9]+\.[0-9]+\.[0-9]+([-+][0-9A-Za-z.+-]+)?$ ]]; then
	echo "VERSION takes a version such as 1.2.0 or 1.2.0-rc.1, not '$VERSION'" >&2
	exit 2
fi

[ $# -gt 0 ] || set -- "$(go env GOOS)/$(go env GOARCH)"
for target; do
	os=${target%/*} arch=${target#*/}
	binary=dist/$os-$arch/crawld
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch \
		go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o "$binary" ./cmd/crawld
	echo "built $binary ($VERSION)"
	if [ "$os" = linux ]; then
		# nfpm itself runs here, whatever the target is.
		GOOS='' GOARCH='' VERSION=$VERSION ARCH=$arch \
			go run "$nfpm" package --config cmd/packaging/nfpm.yaml --packager deb --target dist/
	fi
done
