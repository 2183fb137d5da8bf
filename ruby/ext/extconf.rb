# frozen_string_literal: true

# Builds the binary, and the extension for the Ruby that installs the gem, and puts them where a
# platform gem has them. The build is thrown away, unless CARGO_TARGET_DIR names a place for it.

require "fileutils"
require "rbconfig"
require "tmpdir"

gem_root = File.expand_path("../..", __dir__)
cargo = ENV.fetch("CARGO", "cargo")
unless system(cargo, "--version")
  abort "Building impact needs cargo, Rust's build tool. Install Rust, or install a platform gem, which needs none."
end

# Bundler's RUBYOPT would break the Ruby that the build asks for its configuration.
# RubyGems sets SOURCE_DATE_EPOCH to the present, which would make a kept build stale each time.
environment = { "RUBY" => RbConfig.ruby, "RUBYOPT" => nil, "SOURCE_DATE_EPOCH" => nil }
# The headers of Ruby 3.4 and later need Clang 19, which need not be the default one.
llvm = "/usr/lib/llvm-19"
if !ENV.key?("LIBCLANG_PATH") && File.exist?("#{llvm}/lib/libclang.so") && File.executable?("#{llvm}/bin/clang")
  environment.update("LIBCLANG_PATH" => "#{llvm}/lib", "CLANG_PATH" => "#{llvm}/bin/clang")
end

Dir.mktmpdir("impact-build-") do |scratch|
  target = File.expand_path(ENV.fetch("CARGO_TARGET_DIR", scratch), gem_root)
  unless system(environment, cargo, "build", "--release", "--locked", "--target-dir", target, chdir: gem_root)
    abort "cargo could not build impact. It needs Rust 1.95 or later, a C compiler, libclang and Ruby's headers."
  end

  library = RUBY_PLATFORM.include?("darwin") ? "libimpact_recorder.dylib" : "libimpact_recorder.so"
  extension = "lib/impact_recorder/native/#{RUBY_VERSION[/\d+\.\d+/]}/libimpact_recorder.#{RbConfig::CONFIG["DLEXT"]}"
  { "impact" => "libexec/impact", library => extension }.each do |built, place|
    destination = File.join(gem_root, "ruby", place)
    FileUtils.mkdir_p(File.dirname(destination))
    FileUtils.install(File.join(target, "release", built), destination, mode: 0o755)
  end
end

# RubyGems runs make next.
File.write("Makefile", "all install clean:\n\t@:\n")
