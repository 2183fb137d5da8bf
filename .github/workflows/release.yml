# Builds the platform gems and the source gem, tries each, and attaches them to a draft release of the tag.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  platform-gem:
    strategy:
      fail-fast: false
      matrix:
        # A Linux gem needs the glibc that it was built on, or a later one: hence the oldest images.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    env:
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - { id: ruby31, uses: ruby/setup-ruby@v1, with: { ruby-version: "3.1" } }
      - { id: ruby32, uses: ruby/setup-ruby@v1, with: { ruby-version: "3.2" } }
      - { id: ruby33, uses: ruby/setup-ruby@v1, with: { ruby-version: "3.3" } }
      - { id: ruby34, uses: ruby/setup-ruby@v1, with: { ruby-version: "3.4" } }
      - { id: ruby40, uses: ruby/setup-ruby@v1, with: { ruby-version: "4.0" } }
      - name: Build the gem, and try it on each Ruby
        env:
          PREFIXES: >-
            ${{ steps.ruby31.outputs.ruby-prefix }} ${{ steps.ruby32.outputs.ruby-prefix }}
            ${{ steps.ruby33.outputs.ruby-prefix }} ${{ steps.ruby34.outputs.ruby-prefix }}
            ${{ steps.ruby40.outputs.ruby-prefix }}
        run: |
          read -ra prefixes <<<"$PREFIXES"
          package=$(bin/build-gem "${prefixes[@]/%//bin/ruby}")
          for prefix in "${prefixes[@]}"; do
            PATH=$prefix/bin:$PATH bin/check-install platform "$package"
          done
      - uses: actions/upload-artifact@v7
        with:
          name: gem-${{ matrix.runner }}
          path: pkg/*.gem
          if-no-files-found: error

  source-gem:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - { uses: ruby/setup-ruby@v1, with: { ruby-version: "3.1" } }
      - run: bin/check-install source
      - run: gem build impact.gemspec
      - uses: actions/upload-artifact@v7
        with:
          name: gem-source
          path: "*.gem"
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: [platform-gem, source-gem]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: gem-*
          merge-multiple: true
      - name: Draft the release, if the tag is the gem's version
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          test -f "impact-${GITHUB_REF_NAME#v}.gem"
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes ./*.gem
