# frozen_string_literal: true

# All that runs as the gem is installed. A platform gem has no Rust sources, and comes built.

require_relative "build"
require_relative "command"

gem_root = File.expand_path("../..", __dir__)
ImpactInstall::Build.run(gem_root) if File.exist?(File.join(gem_root, "Cargo.toml"))
ImpactInstall::Command.install(gem_root)

# RubyGems runs make next.
File.write("Makefile", "all install clean:\n\t@:\n")
