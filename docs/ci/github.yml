# Copy to .github/workflows/test.yml, add your database's service, and make `tests` a required check.
# The Gemfile has the gem impact.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  RAILS_ENV: test
  NODES: 4 # As many as the matrix has.

jobs:
  # One job pulls, so that a map which is published meanwhile cannot make the nodes disagree.
  map:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: ruby/setup-ruby@v1
        with: { bundler-cache: true }
      - run: bundle exec impact map pull || echo "With no map, the whole suite runs."
      - uses: actions/upload-artifact@v7
        with: { name: map, path: tmp/impact/map.bin, if-no-files-found: ignore, overwrite: true }

  node:
    needs: map
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        node: [1, 2, 3, 4]
    env:
      NODE: ${{ matrix.node }}
    steps:
      - uses: actions/checkout@v7
      - uses: ruby/setup-ruby@v1
        with: { bundler-cache: true }
      - uses: actions/download-artifact@v7
        with: { pattern: map, path: tmp/impact, merge-multiple: true }
      - run: bin/rails db:test:prepare test:prepare
      - run: bundle exec impact run --refresh --all-if-unsure --rotate 0.01 --split "$NODE/$NODES"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }} # A failing test still leaves a map.
        with: { name: "node-${{ matrix.node }}", path: tmp/impact/map.bin, retention-days: 1, overwrite: true }

  tests:
    needs: node
    if: ${{ always() }} # A job that is skipped would count as passed.
    runs-on: ubuntu-latest
    permissions:
      contents: write # For refs/impact/.
    steps:
      - uses: actions/checkout@v7
      - uses: ruby/setup-ruby@v1
        with: { bundler-cache: true }
      - uses: actions/download-artifact@v7
        with: { pattern: node-*, path: tmp/impact/nodes }
      - run: bundle exec impact map merge tmp/impact/nodes --expect "$NODES"
      - if: github.event_name == 'push'
        run: bundle exec impact map push --keep 100
      - if: needs.node.result != 'success'
        run: exit 1
