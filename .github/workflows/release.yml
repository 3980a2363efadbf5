# Builds the wheels, the source package and the binaries, for a tag or on request. It publishes nothing.
name: Release builds
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - run: rustup update stable
      - run: cargo build --release --locked
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist --target-dir target/wheel ${{ matrix.os == 'ubuntu-22.04' && '--sdist' || '' }}
          manylinux: 2_28
      - name: Try the wheel
        run: |
          pip install --no-index --find-links dist lineagedb
          lineagedb ingest examples/retail
          python -c "import lineagedb; assert lineagedb.open('lineage.db').downstream('staging.orders').names()"
      - uses: actions/upload-artifact@v4
        with:
          name: lineagedb-${{ matrix.os }}
          path: |
            dist/*
            target/release/lineagedb
            target/release/lineagedb.exe
