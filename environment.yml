# The toolchain and libraries that ci/ installs. A change to this file makes a new environment.
name: adjudge
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake=4
  - ninja=1.13
  - ccache=4
  - mold=2
  # CUDA stays on 13.0: a 13.0 driver refuses newer PTX.
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-nvrtc-dev
  - cuda-cudart-dev
  - cuda-cuobjdump
  - cuda-profiler-api
  - libcublas-dev
  # Libraries
  - libboost-headers=1.91
  - eigen=3.4
  - mpfr=4.2
  - gmp=6.3
  - cli11=2
  - nlohmann_json=3.12
  - fmt=12
  - tbb-devel=2023
  - xxhash=0.8
  - zlib=1.3
  - zstd=1.5
  - lz4-c=1.10
  - elfutils=0.194
  - blosc=1.21
  - miniz=3.1
  - rapidcheck=2023.4.13
  - gtest=1.17
  - gmock=1.17
  - benchmark=1.9
  # Second opinions
  - libtorch=2.13.*=cpu*
  - pytorch=2.13.*=cpu*
  - python=3.12
  - numpy=2
  - mpmath=1
  # The Python package's tests and wheel
  - pytest=9
  - pytest-xdist=3
  - wheel
  - pip
  # Linters. clang-22 holds the compiler headers that clang-tidy reads.
  - clang-tools=22.1
  - clang-22
  - ruff=0.16
  - mypy=1.20
  - shellcheck=0.11
  - actionlint=1.7
  - pip:
      - warp-lang==1.20.1
      - triton==3.9.0
      - liger-kernel==0.8.7
      - cuda-bindings==13.0.3
