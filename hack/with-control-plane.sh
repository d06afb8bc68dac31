#!/usr/bin/env bash
# Runs a command with KUBEBUILDER_ASSETS naming a folder that holds etcd, kube-apiserver and kubectl.
# If it is not set already, they are installed at the minor version in KUBERNETES.
set -euo pipefail

kubernetes=${KUBERNETES:-1.34}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/egress-pacer

if [[ -z ${KUBEBUILDER_ASSETS:-} ]]; then
  if command -v micromamba >/dev/null; then
    prefix=$cache/control-plane-$kubernetes
    if [[ ! -e $prefix/complete ]]; then
      echo "Installing etcd and Kubernetes $kubernetes in $prefix" >&2
      rm -rf "$prefix"
      micromamba create -q -y -p "$prefix" -c conda-forge etcd kubernetes-{server,client}=$kubernetes.3 >&2
      touch "$prefix/complete"
    fi
    KUBEBUILDER_ASSETS=$prefix/bin
  else
    KUBEBUILDER_ASSETS=$("$(dirname "$0")/with-tool.sh" setup-envtest \
      setup-envtest use $kubernetes.0 --bin-dir "$cache/envtest" --print path)
  fi
fi

export KUBEBUILDER_ASSETS
exec "$@"
