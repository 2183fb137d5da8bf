# frozen_string_literal: true

require "fileutils"
require "rbconfig"
require "tmpdir"

module ImpactInstall
  # Builds the binary, and the extension for the Ruby that installs the gem, and puts them where a
  # platform gem has them. The build is thrown away, unless CARGO_TARGET_DIR names a place for it.
  module Build
    NEEDS = "Rust 1.95 or later, a C compiler, libclang and Ruby's headers"
    LLVM = "/usr/lib/llvm-19"

    class << self
      def run(gem_root)
        cargo = ENV.fetch("CARGO", "cargo")
        system(cargo, "--version") or
          abort "Building impact needs cargo, Rust's build tool. Install Rust, or a platform gem, which needs none."

        Dir.mktmpdir("impact-build-") do |scratch|
          target = File.expand_path(ENV.fetch("CARGO_TARGET_DIR", scratch), gem_root)
          system(environment, cargo, "build", "--release", "--locked", "--target-dir", target, chdir: gem_root) or
            abort "cargo could not build impact. It needs #{NEEDS}."

          places.each { |built, place| put(File.join(target, "release", built), File.join(gem_root, "ruby", place)) }
        end
      end

      private

      def environment
        # Bundler's RUBYOPT would break the Ruby that the build asks for its configuration.
        # RubyGems sets SOURCE_DATE_EPOCH to the present, which would make a kept build stale each time.
        own = { "RUBY" => RbConfig.ruby, "RUBYOPT" => nil, "SOURCE_DATE_EPOCH" => nil }
        # The headers of Ruby 3.4 and later need Clang 19, which need not be the default one.
        has_llvm = File.exist?("#{LLVM}/lib/libclang.so") && File.executable?("#{LLVM}/bin/clang")
        return own if ENV.key?("LIBCLANG_PATH") || !has_llvm

        own.merge("LIBCLANG_PATH" => "#{LLVM}/lib", "CLANG_PATH" => "#{LLVM}/bin/clang")
      end

      def places
        library = RUBY_PLATFORM.include?("darwin") ? "libimpact_recorder.dylib" : "libimpact_recorder.so"
        folder = "lib/impact_recorder/native/#{RUBY_VERSION[/\d+\.\d+/]}"
        { "impact" => "libexec/impact", library => "#{folder}/libimpact_recorder.#{RbConfig::CONFIG["DLEXT"]}" }
      end

      def put(built, destination)
        FileUtils.mkdir_p(File.dirname(destination))
        FileUtils.install(built, destination, mode: 0o755)
      end
    end
  end
end
