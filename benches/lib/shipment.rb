# frozen_string_literal: true

require "fileutils"
require "open3"
require_relative "git"

module Benches
  # A map's way from two CI nodes to a pull request's checkout, in a scratch folder with a bare repository.
  class Shipment
    IDENTITY = %w[-c user.name=impact -c user.email=impact@example.invalid -c commit.gpgSign=false].freeze
    LOAD = "ARGV.shift(ARGV.size).each { |file| require File.expand_path(file) }"

    def initialize(impact, project, scratch)
      @impact = impact
      @project = project
      @scratch = scratch
      @origin = File.join(scratch, "origin.git")
      Git.run(scratch, "clone", "-q", "--bare", project, @origin)
    end

    # Records every second test file in each of two copies of the project, and gives the two maps.
    def record_halves
      tests = Git.run(@project, "ls-files", "-z", "test/*_test.rb", ":!test/system", ":!test/fixtures").split("\0")
      tests.partition.with_index { |_, index| index.even? }.map.with_index(1) do |half, number|
        node = File.join(@scratch, "node-#{number}")
        FileUtils.cp_r(@project, node, preserve: true)
        runner = File.exist?("#{node}/bin/rails") ? %w[bin/rails test] : ["ruby", "-Ilib", "-Itest", "-e", LOAD]
        system(@impact, "record", "--map", "#{node}.bin", "--", *runner, *half, chdir: node, out: :err)
        "#{node}.bin"
      end
    end

    # Merges and pushes, and gives the size in bytes of what the remote gained.
    def publish(maps)
      folder = shallow_clone("publisher")
      impact(folder, "map", "merge", *maps, "--expect", maps.size.to_s)
      before = stored_bytes
      impact(folder, "map", "push", "origin")
      stored_bytes - before
    end

    # A clone of depth 1 that has pulled the map.
    def pull = shallow_clone("job").tap { |folder| impact(folder, "map", "pull", "origin") }

    # Yields a clone of depth 1 of a branch that has the edit as its one commit, and that has pulled the map.
    def with_committed(edit, author)
      edit.applied(author) { Git.run(author, *IDENTITY, "commit", "-q", "-a", "-m", "Add a fault") }
      Git.run(author, "push", "-q", "--force", "origin", "HEAD:refs/heads/fault")
      Git.run(author, "reset", "-q", "--hard", "HEAD~")
      folder = shallow_clone("fault", "--branch", "fault")
      impact(folder, "map", "pull", "origin", quiet: true)
      yield folder
    ensure
      FileUtils.rm_rf(folder) if folder
    end

    private

    def shallow_clone(name, *options)
      Git.run(@scratch, "clone", "-q", "--depth", "1", *options, "file://#{@origin}", name)
      File.join(@scratch, name)
    end

    def stored_bytes
      Dir.glob("objects/**/*", base: @origin).map { |path| File.stat("#{@origin}/#{path}") }.select(&:file?).sum(&:size)
    end

    def impact(folder, *arguments, quiet: false)
      _, said, status = Open3.capture3(@impact, *arguments, chdir: folder)
      raise Error, "impact #{arguments.join(" ")} failed:\n#{said}" unless status.success?

      warn said unless quiet
    end
  end
end
