# shellcheck shell=bash
# Sourced by ./run, with $root set: brings the environment up to date, then enters it.

say() { printf '[run] %s\n' "$*" >&2; }

open3d_libraries=(libEGL.so.1 libGL.so.1 libX11.so.6 libgomp.so.1 libidn2.so.0 libudev.so.1 libusb-1.0.so.0)

has_build_tools() {
  hash cmake g++ make python3 2> /dev/null && python3 -c '
import ensurepip, pathlib, sysconfig
assert pathlib.Path(sysconfig.get_path("include"), "Python.h").exists()
import ctypes, sys; [ctypes.CDLL(name) for name in sys.argv[1:]]' "${open3d_libraries[@]}" 2> /dev/null
}

install_build_tools() {
  local packages=(ca-certificates cmake g++ make python3 python3-dev python3-venv) as_root=(env)
  packages+=(libegl1 libgl1 libgomp1 libidn2-0 libudev1 libusb-1.0-0 libx11-6) # Open3D links to these.
  if ! hash apt-get 2> /dev/null; then
    say "Install your system's equivalents of these, then run again: ${packages[*]}"
    exit 1
  fi
  ((EUID == 0)) || as_root=(sudo env)
  as_root+=(DEBIAN_FRONTEND=noninteractive)
  say "Installing system packages: ${packages[*]}"
  "${as_root[@]}" dpkg --configure -a # Finishes an install that was interrupted.
  "${as_root[@]}" apt-get update -q
  "${as_root[@]}" apt-get install -qy --no-install-recommends "${packages[@]}"
} >&2

# step FUNCTION KEY: runs FUNCTION, unless it has already run to its end for the same KEY.
step() {
  local stamp=$prefix/$1.done
  [[ -f $stamp && $(< "$stamp") == "$2" ]] && return
  rm -f "$stamp"
  "$1" >&2
  printf '%s' "$2" > "$stamp"
}

create_venv() {
  local options=(--clear)
  [[ $ros == wheels ]] || options+=(--system-site-packages)
  "$python" -m venv "${options[@]}" "$prefix"
  # Ubuntu 22.04's pip builds with the system's setuptools, whose editable install loses im2pano3d_train.
  "$prefix/bin/pip" install -q 'pip>=23.1'
}

install_python_packages() {
  say "Installing Python packages into $prefix. The first time, this takes some minutes."
  local wanted=(-r "$root/tools/requirements.txt" -e "${root}[labels,train]")
  if [[ $ros == wheels ]]; then
    "$prefix/bin/pip" install -q -c "$root/tools/pins.txt" -r "$root/tools/ros-wheels.txt" "${wanted[@]}"
    repair_ros_wheels
  else
    # The distribution's cv_bridge needs its NumPy's major version, and a robot may have its own torch.
    wanted+=("numpy==$("$python" -c 'import numpy; print(numpy.__version__[0])').*")
    wanted+=("$("$python" -c 'from importlib.metadata import version; print("torch==" + version("torch"))' 2> /dev/null ||
      grep ^torch== "$root/tools/pins.txt")")
    "$prefix/bin/pip" install -q "${wanted[@]}"
  fi
}

repair_ros_wheels() {
  local site include
  site=$("$prefix/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
  include=$("$prefix/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
  # Their CMake exports name the Python of the machine that built them.
  find "$prefix/share" -name '*.cmake' -exec sed -i -E \
    -e "s#/opt/python/cp3[^/]+/include/python3\.[0-9]+#$include#g" \
    -e "s#/opt/python/cp3[^/]+/lib/python3\.[0-9]+/site-packages#$site#g" {} +
  # This hook restarts every Python process to set the library path, which enter_python sets once.
  rm -f "$site/ros_wheels_bootstrapper.pth"
  touch "$prefix/local_setup.sh" # colcon sources one from each prefix.
}

enter_python() {
  export VIRTUAL_ENV=$prefix PATH=$prefix/bin:$PATH
  [[ $ros == wheels ]] || return 0
  export AMENT_PREFIX_PATH=$prefix CMAKE_PREFIX_PATH=$prefix ROS_DISTRO=jazzy ROS_VERSION=2 ROS_PYTHON_VERSION=3
  LD_LIBRARY_PATH=$prefix/lib$(printf ':%s' "$prefix"/lib/python3*/site-packages/ros_*.libs)${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export LD_LIBRARY_PATH
}

# build SOURCE DESTINATION [CMAKE ARGS]
build() {
  local work=$prefix/build log=$prefix/build.log
  rm -rf "$work"
  {
    cmake -S "$1" -B "$work" -DCMAKE_INSTALL_PREFIX="$2" -DPython3_EXECUTABLE="$prefix/bin/python" \
      -DBUILD_TESTING=OFF "${@:3}" && cmake --build "$work" --parallel "$(nproc)" --target install
  } > "$log" 2>&1 || {
    cat "$log"
    exit 1
  }
}

build_messages() {
  say "Building the little of tf2_msgs and nav2_msgs that is needed, since they have no wheels."
  build "$root/tools/tf2_msgs" "$prefix"
  build "$root/tools/nav2_msgs" "$prefix"
}

build_package() {
  say "Building im2pano3d_ros."
  rm -rf "$prefix"/{overlay,source}
  # CMake refuses to export NumPy's headers from inside the source folder, so it is given links to the sources.
  mkdir "$prefix/source"
  ln -s "$root"/{CMakeLists.txt,package.xml,config,im2pano3d_ros,launch,msg,tools} "$prefix/source"
  # The checkout's own modules are the ones that run, so compile_loops compiles those.
  build "$prefix/source" "$prefix/overlay" -DAMENT_CMAKE_SYMLINK_INSTALL=ON -DIM2PANO3D_COMPILE=OFF
}

compile_loops() {
  # Code that is broken here fails again, and says more, in the command that was asked for.
  im2pano3d compile || true
}

enter_package() {
  set +u
  . "$prefix/overlay/share/im2pano3d_ros/local_setup.sh"
  set -u
  # The checkout comes first, so that a new module needs no build.
  export PYTHONPATH=$root:$PYTHONPATH
}

has_build_tools || install_build_tools
# The interpreter under any active virtual environment, since that is what a new one is made from.
python=$(python3 -c 'import os, sys; print(os.path.realpath(sys._base_executable))')
if "$python" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("rclpy"))'; then
  ros=${ROS_DISTRO:-sourced}
else
  ros=wheels
  unset PYTHONPATH COLCON_PREFIX_PATH # pip would take what is on PYTHONPATH for installed.
fi
prefix=$root/.env/$ros

mkdir -p "$root/.env"
exec 9> "$root/.env/lock"
flock -n 9 || { say "Waiting for another ./run to finish setting up." && flock 9; }
# An interrupted pip can leave half a package that looks whole, so that case starts from nothing.
[[ -f $prefix/install_python_packages.done ]] || rm -f "$prefix/create_venv.done"
step create_venv "$root $python $("$python" -V)"
step install_python_packages "$(cat "$root"/{setup.cfg,tools/*.txt} | cksum)"
enter_python
[[ $ros != wheels ]] || step build_messages "$(cat "$root"/tools/*_msgs/{*.*,*/*} | cksum)"
step build_package "$(cd "$root" && { cat CMakeLists.txt package.xml tools/*.in msg/* && ls config launch; } | cksum)"
enter_package
step compile_loops "$(find "$root/im2pano3d_ros" -name '*.py' -exec grep -l 'im2pano3d_ros.compiled' {} + | sort | xargs -d '\n' cat | cksum)"
exec 9>&-
