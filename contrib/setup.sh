# shellcheck shell=bash disable=SC2034
# Sourced by the scripts that set Tenon up: installs missing packages, and builds.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

build_packages=(g++ make autoconf automake libtool libltdl-dev libhwloc-dev libfmt-dev libcli11-dev
  nlohmann-json3-dev liburing-dev libaio-dev libcurl4-openssl-dev libssl-dev libpugixml-dev libucx-dev python3-numpy
  libzip-dev libflatbuffers-dev flatbuffers-compiler libhdf5-dev libpython3-dev libthrift-dev thrift-compiler libboost-dev
  libsnappy-dev libzstd-dev liblz4-dev libbrotli-dev libdeflate-dev zlib1g-dev libblosc-dev liblzf-dev libbz2-dev
  libhwy-dev)
test_packages=(libgtest-dev libgmock-dev libseccomp-dev python3-pytest python3-jsonschema openmpi-bin strace iproute2
  groff-base libopenmpi-dev pkg-config cmake
  curl openssl openjdk-17-jdk-headless hdfs-cli python3-boto3 python3-gssapi krb5-kdc krb5-user krb5-admin-server
  qemu-system-x86 busybox-static cpio kmod ibverbs-providers procps)
kernel_packages=(clang lld)
# Only for CI, since they start services when they are installed.
slurm_packages=(slurmctld slurmd slurm-client munge)
sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19 libpython3-dev)
# Before version 22, clang-tidy walks the system's headers too, and takes twice as long.
lint_packages=(clang-format-19 clang-22 clang-tidy-22 shellcheck mypy git libpython3-dev python3-numpy)

say() {
  printf '\n== %s\n' "$*"
}

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Installs those of the named Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu. Carrying on as if it had the equivalents of: $*"
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *" installed"* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "Installing ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "there is no sudo here; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  # One unreachable source fails the update, and may not be one that is needed.
  "${as_root[@]}" apt-get -qq update || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}"
}

# Debian has neither HDFS, MinIO, Azurite nor conda. Without them their tests skip, and say why.
install_servers() {
  local server
  for server in hdfs-server s3-server conda-python cloud-tools; do
    if ! "$top/test/testbed/$server" installed && command -v micromamba >/dev/null; then
      say "Installing test/testbed/$server from conda-forge"
      "$top/test/testbed/$server" install || say "That failed, so its tests will skip"
    fi
  done
  ! command -v micromamba >/dev/null || install_auditwheel
  install_promtool
}

# Sets CUDA_HOME to a CUDA 12 from conda-forge, since what is built against that works with every driver from 525.
# Sets NVTX_HOME too.
install_cuda() {
  local directory=${XDG_CACHE_HOME:-$HOME/.cache}/tenon-testbed/cuda
  export CUDA_HOME
  CUDA_HOME=$directory/targets/$(uname -m | sed s/aarch64/sbsa/)-linux
  if [[ ! -e $CUDA_HOME/lib/libcudart_static.a ]]; then
    say "Installing the CUDA runtime from conda-forge"
    micromamba create -qy -p "$directory" -c conda-forge cuda-version=12.2 cuda-cudart-dev cuda-cudart-static \
      cuda-driver-dev "cuda-crt-dev_linux-$(uname -m | sed s/x86_//)"
  fi
  # conda-forge has these headers only for later versions of CUDA.
  NVTX_HOME=${CUDA_HOME/cuda\/targets/nvtx\/targets}
  [[ -e $NVTX_HOME/include/nvtx3 ]] || micromamba create -qy -p "${directory%/*}/nvtx" -c conda-forge 'cuda-nvtx-dev=12.*'
}

# install_tool NAME DIRECTORY
# Puts a program that Debian lacks into PATH, from conda-forge.
install_tool() {
  PATH=$PATH:$2/bin
  if ! command -v "$1" >/dev/null; then
    command -v micromamba >/dev/null || die "install $1, or micromamba to fetch it from conda-forge"
    micromamba create -qy -p "$2" -c conda-forge "$1"
  fi
}

install_auditwheel() {
  local tool
  for tool in auditwheel patchelf; do
    install_tool "$tool" "${XDG_CACHE_HOME:-$HOME/.cache}/tenon-testbed/$tool"
  done
}

# It is only unpacked, since its package would start a Prometheus.
install_promtool() {
  local directory=${XDG_CACHE_HOME:-$HOME/.cache}/tenon-testbed/prometheus
  PATH=$PATH:$directory/usr/bin
  command -v promtool >/dev/null || (
    mkdir -p "$directory" && cd "$directory" && apt-get -qq download "$(apt-cache pkgnames promtool | grep -x promtool ||
      echo prometheus)" && dpkg-deb -x ./*.deb . && rm ./*.deb
  ) || say "There is no promtool, so its test will skip"
}

# build DIRECTORY [CONFIGURE-ARGUMENT]...
# Builds there, for the prefix DIRECTORY/install, and stays there. What is up to date is not done again.
build() {
  configure_in "$@"
  make -j"$(nproc)" --no-print-directory
}

configure_in() {
  local directory=$1
  shift
  [[ $top$directory != *[[:space:]]* ]] || die "libtool cannot build under a path with spaces: $directory"
  [[ ! -e $top/config.status ]] || die "$top is configured in place; run 'make distclean' there first"
  say "Building in $directory"
  mkdir -p "$directory"
  cd "$directory" || exit
  logged autogen.log "$top/autogen.sh"
  # The packages are part of it, since configure must look again for what was installed since.
  local recipe
  recipe="$*|$(dpkg-query -W "${build_packages[@]}" "${test_packages[@]}" 2>/dev/null | cksum || true)"
  if [[ ! -e Makefile || $(cat recipe 2>/dev/null) != "$recipe" ]]; then
    logged configure.log "$top/configure" --prefix="$directory/install" "$@"
    sed -n '/^Tenon .* will be built/,$p' configure.log
    [[ $(cut -d '|' -f 1 recipe 2>/dev/null) == "$*" ]] || logged clean.log make clean
    echo "$recipe" >recipe
  fi
}

# logged FILE COMMAND...
# Shows the command's output only if it fails.
logged() {
  "${@:2}" >"$1" 2>&1 || {
    cat "$1"
    die "$2 failed"
  }
}
