# Shared by the scripts beside it. Every step is quick once it has been done.
set -eu
cd "$(dirname "$0")/.."
# uv does not compile what it installs, so each process would compile pandas again.
unset PYTHONDONTWRITEBYTECODE

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo

# Installs those of the named Debian packages that are missing.
need_packages() {
  missing=
  for package; do
    case $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) in
      installed*) ;;
      *) missing="$missing $package" ;;
    esac
  done
  [ -n "$missing" ] || return 0
  echo "installing$missing"
  $as_root apt-get update -qq
  # shellcheck disable=SC2086
  $as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends $missing >/dev/null
}

# Unpacks promtool into the virtual environment. Older releases have it only in the prometheus
# package, which starts a service if it is installed.
need_promtool() (
  if command -v promtool >/dev/null; then return; fi
  echo "unpacking promtool"
  $as_root apt-get update -qq
  scratch=$(mktemp -d)
  trap 'rm -r "$scratch"' EXIT
  cd "$scratch"
  download="apt-get download -qq -o APT::Sandbox::User=$(id -un)"
  $download promtool 2>/dev/null || $download prometheus
  dpkg-deb --extract ./*.deb .
  mv usr/bin/promtool "$VIRTUAL_ENV/bin/"
)

# Makes a virtual environment, with uv in it, and enters it.
enter_venv() {
  command -v cc >/dev/null || need_packages gcc libc6-dev make
  if [ ! -x "$1/bin/uv" ]; then
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
    python3 -m venv "$1"
    "$1/bin/python" -m pip install --quiet uv
  fi
  export VIRTUAL_ENV="$PWD/$1" PATH="$PWD/$1/bin:$PATH"
}

# Gives .venv this checkout, built in place, and every runtime and client that the tests use.
set_up_for_tests() {
  need_packages \
    chromium clang clang-tools clblast-tests clinfo clpeak cmake g++ gcc-aarch64-linux-gnu gdb git \
    jq libamdhip64-dev libc6-dev-arm64-cross libjemalloc2 libopenmpi-dev lld make \
    ocl-icd-opencl-dev openmpi-bin pocl-opencl-icd qemu-user valgrind "$@"
  enter_venv .venv
  need_promtool
  uv pip install --quiet --editable '.[demo]' --group test --group lint \
    --config-settings-package urtrace:wheel.cmake=false \
    --config-settings-package urtrace:editable.mode=inplace
  rm -rf build/native urtrace/_native
  cmake -S . -B build/native --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DURTRACE_WERROR=ON \
    -DPython_EXECUTABLE="$VIRTUAL_ENV/bin/python" >/dev/null
  cmake --build build/native --parallel "$(nproc)" >/dev/null
  cmake --install build/native --prefix . >/dev/null
  python -m tests.support.install_runtimes
}
