# Sourced by the scripts beside this file: where things are, for all of them alike.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
[[ $target == /* ]] || target=$PWD/$target
export CARGO_TARGET_DIR=$target

cache=${XDG_CACHE_HOME:-$HOME/.cache}/impact
newest_version=4.0
newest_prefix=$cache/ruby-$newest_version
# The servers and linters that tests start.
tools_prefix=$cache/tools

step() { printf '\n==> %s\n' "$*" >&2; }

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

has_command() { command -v "$1" >/dev/null; }

has_apt() { has_command apt-get && has_command dpkg-query; }

# The headers of Ruby 3.4 and later need Clang 19, which need not be the default one.
prefer_clang_19() {
  local llvm=/usr/lib/llvm-19
  if [ -z "${LIBCLANG_PATH:-}" ] && [ -e $llvm/lib/libclang.so ] && [ -x $llvm/bin/clang ]; then
    export LIBCLANG_PATH=$llvm/lib CLANG_PATH=${CLANG_PATH:-$llvm/bin/clang}
  fi
}

# Prints the bin folder of the newest supported Ruby, or nothing if there is none.
newest_ruby() {
  if [ -n "${IMPACT_NEWEST_RUBY:-}" ]; then
    echo "$IMPACT_NEWEST_RUBY"
  elif [ -x "$newest_prefix/bin/ruby" ]; then
    echo "$newest_prefix/bin"
  fi
}

# Prints the tools that bin/setup can install on this machine, by the names that the tests give them.
installable_tools() {
  # Gems are installed only for the Ruby on PATH.
  if [ -z "${IMPACT_TEST_RUBY:-}" ]; then echo rails rspec pg; fi
  if has_apt; then echo nginx; fi
  if has_command micromamba; then echo newest-ruby weed actionlint postgres redis-server; fi
}

# Prints the major and minor version of a Ruby executable, such as 3.1.
ruby_version() { "$1" --disable-gems -e 'print RUBY_VERSION[/\d+\.\d+/]'; }

# Prints conda-forge's Ruby executable of a version, after installing it if need be.
conda_ruby() {
  local prefix=$cache/ruby-$1
  if [ ! -x "$prefix/bin/ruby" ]; then
    has_command micromamba || fail "Ruby $1 is missing. Put micromamba on PATH, which installs it."
    step "Installing Ruby $1 in $prefix"
    micromamba create -q -y -p "$prefix" -c conda-forge "ruby=$1" >&2 || fail "Ruby $1 could not be installed."
  fi
  echo "$prefix/bin/ruby"
}

# Plays scenarios on the Ruby in a bin folder. The other arguments choose them, as for `cargo test`.
play_scenarios_on() {
  local folder=$1 lent=$target/lent-gems gems
  shift
  # RSpec is all Ruby, so that Ruby borrows it and the gems beside it from the one on PATH.
  gems=$(ruby -e 'print Gem::Specification.find_by_name("rspec-core").base_dir')
  rm -rf "$lent" && mkdir -p "$lent"
  ln -s "$gems/gems" "$lent/gems"
  cp -RL "$gems/specifications" "$lent"
  # Minitest 5 would load Rails' plugin, which needs native gems.
  rm -f "$lent"/specifications/railties-*
  gems=$("$folder/ruby" -e 'print Gem.path.join(":")'):$lent
  # With --workspace, features resolve as for the other tests and nothing is built twice.
  GEM_PATH=$gems IMPACT_TEST_RUBY=$folder cargo test --workspace --test scenarios -- "$@"
}

# Prints the name of the rbs command. Debian puts Ruby's version after it.
rbs_command() { command -v rbs || command -v "rbs$(ruby_version ruby)"; }
