# Copy to .gitlab-ci.yml, and add your database's service. The Gemfile has the gem impact.
# IMPACT_PUSH_TOKEN is a masked, protected variable: a project access token with the scope write_repository.
default:
  image: ruby:3.4
  cache:
    key:
      files: [Gemfile.lock]
    paths: [vendor/bundle]
  before_script:
    - bundle install
    - export PATH="$(dirname "$(bundle exec impact doctor --print binary)"):$PATH"

variables:
  RAILS_ENV: test
  BUNDLE_PATH: vendor/bundle # Have git ignore it.
  GIT_DEPTH: "1"
  NODES: "4" # As many as each `parallel` has.

# On the default branch, the nodes run the whole suite between them, and record it.
record:
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  parallel: 4
  script:
    - bin/rails db:test:prepare
    - mapfile -t tests < <(find test -name '*_test.rb' | sort | awk "NR % $NODES == $CI_NODE_INDEX - 1")
    - impact record --map "tmp/impact/nodes/$CI_NODE_INDEX.bin" -- bin/rails test "${tests[@]}"
  artifacts:
    when: always # A failing test still leaves a map.
    paths: [tmp/impact/nodes]
    expire_in: 1 day

publish:
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: always
  needs: [record]
  script:
    - impact map merge tmp/impact/nodes --expect "$NODES"
    - export IMPACT_REMOTE="$CI_SERVER_PROTOCOL://impact:$IMPACT_PUSH_TOKEN@$CI_SERVER_FQDN/$CI_PROJECT_PATH.git"
    - impact map push --keep 100

# On a merge request, one job pulls, so that a map published meanwhile cannot make the nodes disagree.
plan:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - |
      if commit=$(impact map pull); then
        echo "$commit" > tmp/impact/commit
        git fetch --depth 1 origin "$commit" || true
        impact select --since-map --split "1/$NODES" 2>&1 | grep -o 'plan digest .*' > tmp/impact/digest
      fi
  artifacts:
    paths: [tmp/impact]
    expire_in: 1 week

selected:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  needs: [plan]
  parallel: 4
  script:
    - bin/rails db:test:prepare
    - |
      if [ -f tmp/impact/digest ]; then
        git fetch --depth 1 origin "$(cat tmp/impact/commit)" || true
        impact select --since-map --split "$CI_NODE_INDEX/$NODES" 2>&1 | grep -Ff tmp/impact/digest
        impact run --since-map --split "$CI_NODE_INDEX/$NODES" --no-record --junit tmp/impact/junit.xml
      elif [ "$CI_NODE_INDEX" = 1 ]; then
        bin/rails test # There is no map yet.
      fi
  artifacts:
    when: always
    reports:
      junit: tmp/impact/junit.xml
