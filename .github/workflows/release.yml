# Builds the wheels, the source distribution and the command. A tag such as v0.2.0 also puts them
# in a draft release, for a maintainer to look over and publish.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        # Each is built on its own kind of machine, so that it can be run there. The command needs
        # the glibc that it was linked with, so Linux's is an old one.
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-22.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-22.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, suffix: .exe }
    env:
      TARGET: ${{ matrix.target }}
      COMMAND: mixden${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # The oldest that the package supports. One abi3 wheel serves it and all later ones.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      # Before the wheel, whose container leaves files that only root may change.
      - name: Build the command, and try it
        run: |
          rustup toolchain install stable --profile minimal --no-self-update
          cargo +stable build --release --locked --package mixden-cli --target-dir command
          "command/release/$COMMAND" fit examples/geyser.csv --target duration --out geyser.mixden
          mkdir dist "mixden-$TARGET"
          cp "command/release/$COMMAND" README.md LICENSE-APACHE LICENSE-MIT "mixden-$TARGET"
          tar -czf "dist/mixden-$TARGET.tar.gz" "mixden-$TARGET"

      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          command: build
          args: --release --locked --out dist
          target: ${{ matrix.target }}
          manylinux: "2_28"
          rust-toolchain: stable

      - name: Try the wheel on the command's model
        run: |
          python -m pip install dist/*.whl pandas
          python - <<'END'
          import mixden, pandas

          table = pandas.read_csv("examples/geyser.csv")
          fitted = mixden.MixtureDensityNetwork().fit(table, "duration")
          scores = [it.score(table, "duration") for it in (fitted, mixden.load("geyser.mixden"))]
          assert abs(scores[0] - scores[1]) < 0.1, scores
          END

      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v6
        with:
          name: source
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [build, source]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
      TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - name: Check that the tag is the package's version
        run: test -f "dist/mixden-${TAG#v}.tar.gz"
      - name: Draft the release
        run: |
          (cd dist && sha256sum -- *) > SHA256SUMS
          gh release create "$TAG" --draft --verify-tag --title "$TAG" --notes "" dist/* SHA256SUMS
