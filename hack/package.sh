#!/usr/bin/env bash
# Writes the chart, the plugin for each platform and their checksums to dist/release.
# The one argument is the release's image, whose tag is its version.
set -euo pipefail
cd "$(dirname "$0")/.."

repository=${1%:*} version=${1##*:}
if [[ ! $version =~ ^[0-9]+\.[0-9]+\.[0-9]+ ]]; then
  echo "The tag of $1 is no version. Try: make package IMG=registry.example.com/egress-pacer:0.2.0" >&2
  exit 2
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
rm -rf dist/release

cp -R charts/egress-pacer "$scratch"
sed "s|^  repository: .*|  repository: $repository|" charts/egress-pacer/values.yaml >"$scratch/egress-pacer/values.yaml"
helm package "$scratch/egress-pacer" --version "$version" --app-version "$version" --destination dist/release

flags="-s -w -X github.com/egress-pacer/egress-pacer/pacer/version.stamped=$version"
for platform in {linux,darwin}-{amd64,arm64}; do
  GOOS=${platform%-*} GOARCH=${platform#*-} go build -trimpath -ldflags="$flags" -o "$scratch/" ./cmd/kubectl-pacer
  tar -czf "dist/release/kubectl-pacer-$version-$platform.tar.gz" LICENSE -C "$scratch" kubectl-pacer
done

(cd dist/release && shasum -a 256 -- *gz >checksums.txt)
