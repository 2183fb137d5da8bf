# frozen_string_literal: true

require "fileutils"

module ImpactInstall
  # Makes the command `impact` the binary itself. RubyGems would put a Ruby script there, and starting Ruby takes
  # longer than a selection does. Wherever this cannot be done, that script is written as usual.
  module Command
    # A gem's folder is HOME/gems/NAME, and that of a `git:` entry HOME/bundler/gems/NAME.
    INSTALLED = %r{\A(?<home>.+?)(?<bundler>/bundler)?/gems/[^/]+\z}
    BINARY = "ruby/libexec/impact"
    SCRIPT = "ruby/exe/impact"

    class << self
      def install(gem_root)
        place = INSTALLED.match(gem_root) or return
        folder = folder_for(place[:home])
        # One that is not on PATH may not be the one that `--bindir` has named.
        return unless on_path?(folder) && link(File.join(gem_root, BINARY), folder)

        # RubyGems writes its script after this, unless the gem's own is missing. Bundler's may go to another folder.
        is_elsewhere = place[:bundler] && !File.identical?(folder, File.join(place[:home], "bin"))
        FileUtils.rm_f(File.join(gem_root, SCRIPT)) unless is_elsewhere
      rescue SystemCallError => e
        warn "impact stays a Ruby script: #{e.message}"
      end

      private

      def folder_for(home) = Gem.bindir(File.identical?(home, Gem.default_dir) ? Gem.default_dir : home)

      def on_path?(folder)
        FileUtils.mkdir_p(folder)
        ENV.fetch("PATH", "").split(File::PATH_SEPARATOR).any? { |it| File.identical?(it, folder) }
      end

      def link(binary, folder)
        command = File.join(folder, "impact")
        # The script explains a binary that is for another system.
        return false unless ours_or_free?(command) && system([binary, binary], "--version")

        FileUtils.rm_f(command)
        File.symlink(binary, command)
      end

      def ours_or_free?(command)
        return File.readlink(command).end_with?(BINARY) if File.symlink?(command)

        !File.exist?(command) || File.binread(command, 1024).to_s.include?("The application 'impact' is installed")
      end
    end
  end
end
