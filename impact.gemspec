# frozen_string_literal: true

# The source gem, which is also what a Gemfile's `git:` entry builds. bin/pack-gem makes a platform gem of it.
Gem::Specification.new do |spec|
  spec.name = "impact"
  spec.version = File.read(File.join(__dir__, "Cargo.toml"))[/^version = "(.+)"/, 1]
  spec.summary = "Runs only the Ruby tests that a change can break"
  spec.description = "Records what each test executes, in Minitest, test-unit, RSpec or Cucumber, " \
                     "and selects the tests for a change."
  spec.authors = ["The impact authors"]
  spec.license = "MIT"
  spec.required_ruby_version = ">= 3.1"
  spec.metadata["rubygems_mfa_required"] = "true"

  crates = Dir.glob("*/Cargo.toml", base: __dir__).map { |manifest| "#{File.dirname(manifest)}/**/*" }
  patterns = %w[LICENSE README.md Cargo.toml Cargo.lock docs/**/* ruby/exe/* ruby/{ext,lib,sig,tasks}/**/*.{rb,rbs}]
  spec.files = Dir.glob(patterns + crates, base: __dir__).select { |path| File.file?(File.join(__dir__, path)) }
  # The name of a pushed map is too long for a gem.
  spec.files -= Dir.glob("cli/tests/stored/**/*", base: __dir__)
  spec.require_paths = %w[ruby/tasks ruby/lib]
  spec.bindir = "ruby/exe"
  spec.executables = ["impact"]
  # RubyGems' own Cargo builder cannot build an executable.
  spec.extensions = ["ruby/ext/extconf.rb"]
end
