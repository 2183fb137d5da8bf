# Copy to .github/workflows/test.yml, and add your database's service. The Gemfile has the gem impact.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  RAILS_ENV: test
  NODES: 4 # As many as each matrix has.

jobs:
  # On main, the nodes run the whole suite between them, and record it.
  record:
    if: github.event_name == 'push'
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
        with:
          bundler-cache: true
      - run: dirname "$(bundle exec impact doctor --print binary)" >> "$GITHUB_PATH"
      - run: bin/rails db:test:prepare
      - name: Record this node's share
        run: |
          mapfile -t tests < <(find test -name '*_test.rb' | sort | awk "NR % $NODES == $NODE - 1")
          impact record --map "$RUNNER_TEMP/node-$NODE.bin" -- bin/rails test "${tests[@]}"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }} # A failing test still leaves a map.
        with:
          name: node-${{ matrix.node }}
          path: ${{ runner.temp }}/node-${{ matrix.node }}.bin
          retention-days: 1
          overwrite: true

  publish:
    needs: record
    if: ${{ !cancelled() && github.event_name == 'push' }}
    runs-on: ubuntu-latest
    permissions:
      contents: write # For refs/impact/.
    steps:
      - uses: actions/checkout@v7
      - uses: ruby/setup-ruby@v1
        with:
          bundler-cache: true
      - run: dirname "$(bundle exec impact doctor --print binary)" >> "$GITHUB_PATH"
      - uses: actions/download-artifact@v7
        with:
          pattern: node-*
          path: ${{ runner.temp }}/nodes
      - run: impact map merge "$RUNNER_TEMP/nodes" --expect "$NODES"
      - run: impact map push --keep 100

  # On a pull request, one job pulls, so that a map published meanwhile cannot make the nodes disagree.
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    outputs:
      commit: ${{ steps.plan.outputs.commit }}
      digest: ${{ steps.plan.outputs.digest }}
    steps:
      - uses: actions/checkout@v7
      - uses: ruby/setup-ruby@v1
        with:
          bundler-cache: true
      - run: dirname "$(bundle exec impact doctor --print binary)" >> "$GITHUB_PATH"
      - id: plan
        name: Pin a map, if there is one
        shell: bash
        run: |
          if commit=$(impact map pull --map "$RUNNER_TEMP/map.bin"); then
            git fetch --depth 1 origin "$commit" || true
            digest=$(impact select --map "$RUNNER_TEMP/map.bin" --since-map --split "1/$NODES" --format json | jq -r .split.digest)
            printf '%s\n' "commit=$commit" "digest=$digest" >> "$GITHUB_OUTPUT"
          fi
      - uses: actions/upload-artifact@v7
        if: steps.plan.outputs.digest != ''
        with:
          name: pinned-map
          path: ${{ runner.temp }}/map.bin
          overwrite: true

  selected:
    needs: plan
    if: needs.plan.outputs.digest != ''
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        node: [1, 2, 3, 4]
    env:
      NODE: ${{ matrix.node }}
      COMMIT: ${{ needs.plan.outputs.commit }}
      DIGEST: ${{ needs.plan.outputs.digest }}
    steps:
      - uses: actions/checkout@v7
      - uses: ruby/setup-ruby@v1
        with:
          bundler-cache: true
      - run: dirname "$(bundle exec impact doctor --print binary)" >> "$GITHUB_PATH"
      - uses: actions/download-artifact@v7
        with:
          name: pinned-map
          path: ${{ runner.temp }}
      - run: bin/rails db:test:prepare
      - name: Run this node's part of the plan
        shell: bash
        run: |
          git fetch --depth 1 origin "$COMMIT" || true
          part=(--map "$RUNNER_TEMP/map.bin" --since-map --split "$NODE/$NODES")
          impact select "${part[@]}" --format json | jq -e '.split.digest == env.DIGEST'
          impact run "${part[@]}" --no-record

  without-a-map:
    needs: plan
    if: needs.plan.outputs.digest == ''
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: ruby/setup-ruby@v1
        with:
          bundler-cache: true
      - run: bin/rails db:test:prepare test
