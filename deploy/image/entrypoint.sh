#!/bin/sh
# Run a command with the image's compiled kernels.
set -eu

# Numba keys its cache by the CPU's exact model, so code for the machine that built the image would be used
# on no other. The kernels are built for a whole family instead. An x86 CPU without AVX2 compiles its own.
family=generic
if grep -qw avx2 /proc/cpuinfo; then
    family=x86-64-v3
fi
export NUMBA_CPU_NAME="${NUMBA_CPU_NAME:-$family}" NUMBA_CPU_FEATURES="${NUMBA_CPU_FEATURES:-}"

# Numba will not read a cache that it cannot write to.
cp -RT /opt/narrows/kernels "$NUMBA_CACHE_DIR"

exec "$@"
