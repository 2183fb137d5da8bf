# frozen_string_literal: true

require "fileutils"
require_relative "../git"
require_relative "metered_process"

module Benches
  # A scratch copy of a project's repository, in which one run goes at a time.
  class Copy
    def initialize(project, destination)
      repository, prefix = Git.run(project, "rev-parse", "--show-toplevel", "--show-prefix").lines(chomp: true)
      # cp keeps modification times, which caches such as Bootsnap's are keyed on.
      system("cp", "-a", repository, destination, exception: true)
      Git.run(destination, "update-index", "-q", "--refresh")
      @folder = File.join(destination, prefix)
      @log = "#{destination}.log"
    end

    # Starts a command with no state left from an earlier recording.
    def start(environment, command)
      FileUtils.rm_rf(path("tmp/impact"))
      MeteredProcess.new(environment, command, folder: @folder, log: @log)
    end

    def path(relative) = File.join(@folder, relative)

    def log_tail = File.readlines(@log).last(20).join
  end
end
