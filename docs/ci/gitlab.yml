# Copy to .gitlab-ci.yml, and add your database's service. The Gemfile has the gem impact.
# IMPACT_PUSH_TOKEN is a masked, protected variable: a project access token with the scope write_repository.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" || $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

default:
  image: ruby:3.4
  cache: { key: { files: [Gemfile.lock] }, paths: [vendor/bundle] }
  before_script: [bundle install]

variables:
  RAILS_ENV: test
  BUNDLE_PATH: vendor/bundle
  GIT_DEPTH: "1"
  NODES: "4" # As many as `parallel` has.

# One job pulls, so that a map which is published meanwhile cannot make the nodes disagree.
map:
  script:
    - bundle exec impact map pull --commit "${CI_MERGE_REQUEST_DIFF_BASE_SHA:-$CI_COMMIT_BEFORE_SHA}" ||
      bundle exec impact map pull || echo "With no map, the whole suite runs."
  artifacts: { paths: [tmp/impact/map.bin], expire_in: 1 day }

node:
  needs: [map]
  parallel: 4
  script:
    - bin/rails db:test:prepare test:prepare
    - bundle exec impact run --refresh --all-if-unsure --rotate 0.01 --split "$CI_NODE_INDEX/$NODES" --junit tmp/junit.xml
  after_script:
    - mkdir -p tmp/impact/nodes && cp tmp/impact/map.bin "tmp/impact/nodes/$CI_NODE_INDEX.bin"
  artifacts: { when: always, paths: [tmp/impact/nodes], reports: { junit: tmp/junit.xml }, expire_in: 1 day }

merge:
  needs: [node]
  when: always # A failing test still leaves a map.
  script:
    - bundle exec impact map merge tmp/impact/nodes --expect "$NODES"
    - export IMPACT_REMOTE="$CI_SERVER_PROTOCOL://impact:$IMPACT_PUSH_TOKEN@$CI_SERVER_FQDN/$CI_PROJECT_PATH.git"
    - if [ "$CI_COMMIT_BRANCH" = "$CI_DEFAULT_BRANCH" ]; then bundle exec impact map push --keep 100; fi
