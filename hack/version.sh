#!/usr/bin/env bash
# Prints the version of the programs that go into an image, which is the one argument. A tag such as
# 0.2.0 is the version. Any other tag marks a build of the chart's appVersion, as in 0.2.0+dev.
set -euo pipefail

name=${1##*/}
name=${name%@*}
tag=latest
if [[ $name == *:* ]]; then tag=${name#*:}; fi

if [[ $tag =~ ^v?[0-9]+\.[0-9]+\.[0-9]+(-.+)?$ ]]; then
  echo "${tag#v}"
else
  echo "$(sed -n 's/^appVersion: //p' "$(dirname "$0")/../charts/egress-pacer/Chart.yaml")+$tag"
fi
